// Writing from a thread of the program's, which a full disk or a limit must not disturb.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string_view>

namespace launchbench::inject {

namespace fs = std::filesystem;

/// A new file. Everything throws std::runtime_error with the cause.
class OwnFile {
 public:
  explicit OwnFile(fs::path path);

  void append(std::string_view bytes);

 private:
  [[noreturn]] void fail(int error) const;

  fs::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::size_t size_{0};
};

/// Leaves either the earlier contents or all of the new ones.
void replace_file(const fs::path& path, std::string_view bytes);

}  // namespace launchbench::inject

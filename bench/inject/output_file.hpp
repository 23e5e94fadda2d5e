// Writing from a thread of the program's, which a full disk or a limit must not disturb.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string_view>

namespace launchbench::inject {

namespace fs = std::filesystem;

/// A file to add to, which is made if need be. Everything throws std::system_error.
class OutputFile {
 public:
  explicit OutputFile(fs::path path);

  void append(std::string_view bytes);

 private:
  [[noreturn]] void fail(int error) const;

  fs::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::size_t size_{0};
};

/// Makes an empty file. False if there is one of that name.
bool create_file(const fs::path& path);
/// Leaves either the earlier contents or all of the new ones.
void replace_file(const fs::path& path, std::string_view bytes);

}  // namespace launchbench::inject

#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>

namespace launchbench {

namespace fs = std::filesystem;

class FileDescriptor {
 public:
  FileDescriptor() = default;
  explicit FileDescriptor(int number) : number_{number} {}
  FileDescriptor(FileDescriptor&& other) noexcept : number_{std::exchange(other.number_, -1)} {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~FileDescriptor();

  [[nodiscard]] int get() const { return number_; }

 private:
  int number_{-1};
};

/// A private folder under the system's temporary one, removed with the object.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

/// Throws std::system_error for `errno`, as "<action> <path>: <cause>".
[[noreturn]] void throw_file_error(std::string_view action, const fs::path& path);

/// The whole of a regular file. Throws UsageError when it is missing, unreadable or too large.
std::string read_file(const fs::path& path, std::size_t max_bytes);
/// Throws UsageError when the file ends sooner.
std::string read_part(const fs::path& path, std::size_t offset, std::size_t bytes);
/// Writes beside `path` and then renames, so that a failure leaves an earlier file whole.
void write_file(const fs::path& path, const std::function<void(std::ostream&)>& write);
void write_file(const fs::path& path, std::string_view contents);
/// Throws UsageError unless write_file could create `path`.
void require_writable(const fs::path& path);

std::optional<std::string> environment(const char* name);
/// Where this program keeps what it can make again: LAUNCHBENCH_CACHE, or its folder under
/// XDG_CACHE_HOME or ~/.cache. It may not exist yet.
std::optional<fs::path> cache_folder();
/// Makes a folder that only its owner can use, unless it exists. Throws fs::filesystem_error.
void create_private_folder(const fs::path& folder);
/// The first executable called `name` on PATH.
std::optional<fs::path> find_on_path(std::string_view name);
bool is_executable(const fs::path& path);
/// This program's file, or a path that still reaches it after a rebuild replaced the file.
fs::path own_executable();
std::string host_name();

}  // namespace launchbench

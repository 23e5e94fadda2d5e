#include "os/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>
#include <system_error>

#include "os/errors.hpp"

namespace launchbench {
namespace {

// Renaming over /dev/stdout or a pipe would replace it rather than write to it.
bool is_special(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(fs::status(path, ignored)) || path.string().starts_with("/dev/std");
}

void write_directly(const fs::path& path, const fs::path& shown_as,
                    const std::function<void(std::ostream&)>& write) {
  std::ofstream file{path, std::ios::binary};
  if (file) write(file);
  file.close();
  if (!file) throw_file_error("cannot write", shown_as);
}

// A file system that keeps no permissions is no reason to fail.
void create_with(const fs::path& file, fs::perms permissions) {
  const FileDescriptor created{open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)};
  fchmod(created.get(), static_cast<mode_t>(permissions | fs::perms::owner_write));
}

// A file that is mounted into a container can be written to, but not renamed over.
void replace_with(const fs::path& draft, const fs::path& target) {
  try {
    fs::rename(draft, target);
  } catch (const fs::filesystem_error& error) {
    if (error.code() != std::errc::device_or_resource_busy) throw;
    fs::copy_file(draft, target, fs::copy_options::overwrite_existing);
    fs::remove(draft);
  }
}

}  // namespace

FileDescriptor::~FileDescriptor() {
  if (number_ >= 0) close(number_);
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = fs::absolute(fs::temp_directory_path() / "launchbench-XXXXXX").string();
  if (mkdtemp(pattern.data()) == nullptr) throw_file_error("cannot create", pattern);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void throw_file_error(std::string_view action, const fs::path& path) {
  throw std::system_error{errno, std::generic_category(),
                          fmt::format("{} {}", action, path.string())};
}

std::string read_file(const fs::path& path, std::size_t max_bytes) {
  std::error_code error;
  if (fs::exists(path, error) && !fs::is_regular_file(path, error)) {
    throw UsageError{fmt::format("{} is not a regular file", path.string())};
  }
  const auto size = fs::file_size(path, error);
  if (error) throw UsageError{fmt::format("cannot read {}: {}", path.string(), error.message())};
  if (size > max_bytes) {
    throw UsageError{
        fmt::format("{} has {} bytes; the limit is {}", path.string(), size, max_bytes)};
  }
  std::string contents(size, '\0');
  std::ifstream file{path, std::ios::binary};
  if (!file.read(contents.data(), static_cast<std::streamsize>(size))) {
    throw UsageError{fmt::format("cannot read {}: {}", path.string(), std::strerror(errno))};
  }
  return contents;
}

std::string read_part(const fs::path& path, std::size_t offset, std::size_t bytes) {
  std::string part(bytes, '\0');
  std::ifstream file{path, std::ios::binary};
  file.seekg(static_cast<std::streamoff>(offset));
  if (!file.read(part.data(), static_cast<std::streamsize>(bytes)))
    throw UsageError{fmt::format("{} is missing or cut short", path.string())};
  return part;
}

void write_file(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  if (is_special(path)) {
    write_directly(path, path, write);
    return;
  }
  const fs::path target = fs::weakly_canonical(path);
  const fs::path draft = fmt::format("{}.{}.part", target.string(), getpid());
  try {
    // A private file must stay so, even while its new contents are written.
    const fs::file_status earlier = fs::status(target);
    if (fs::is_regular_file(earlier)) create_with(draft, earlier.permissions());
    write_directly(draft, path, write);
    replace_with(draft, target);
  } catch (...) {
    std::error_code ignored;
    fs::remove(draft, ignored);
    throw;
  }
}

void write_file(const fs::path& path, std::string_view contents) {
  write_file(path, [&](std::ostream& out) { out << contents; });
}

void require_writable(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) {
    throw UsageError{fmt::format("cannot write {}: it is a folder", path.string())};
  }
  if (is_special(path)) return;
  // access() says yes to root even in /proc, so really create a file.
  std::string trial = path.string() + ".XXXXXX";
  if (FileDescriptor{mkstemp(trial.data())}.get() < 0) {
    throw UsageError{fmt::format("cannot write {}: {}", path.string(), std::strerror(errno))};
  }
  fs::remove(trial, ignored);
}

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<fs::path> cache_folder() {
  if (const auto own = environment("LAUNCHBENCH_CACHE")) return *own;
  if (const auto shared = environment("XDG_CACHE_HOME")) return fs::path{*shared} / "launchbench";
  if (const auto home = environment("HOME")) return fs::path{*home} / ".cache/launchbench";
  return std::nullopt;
}

void create_private_folder(const fs::path& folder) {
  if (fs::create_directories(folder)) fs::permissions(folder, fs::perms::owner_all);
}

bool is_executable(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

std::optional<fs::path> find_on_path(std::string_view name) {
  std::istringstream folders{environment("PATH").value_or("")};
  for (std::string folder; std::getline(folders, folder, ':');) {
    const fs::path candidate = fs::path{folder} / name;
    if (is_executable(candidate)) return fs::absolute(candidate);
  }
  return std::nullopt;
}

fs::path own_executable() {
  const fs::path link = "/proc/self/exe";
  const fs::path target = fs::read_symlink(link);
  return fs::exists(target) ? target : link;
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace launchbench

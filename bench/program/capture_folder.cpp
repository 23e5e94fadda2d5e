#include "program/capture_folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "inject/capture/format.hpp"
#include "os/errors.hpp"

namespace launchbench::program {
namespace {

// A new file system starts with lost+found.
bool is_empty_folder(const fs::path& path) {
  const auto is_the_systems = [](const fs::path& entry) {
    return entry.filename() == "lost+found";
  };
  std::error_code error;
  const fs::directory_iterator entries{path, error};
  return !error && std::all_of(begin(entries), end(entries), is_the_systems);
}

}  // namespace

CaptureFolder::CaptureFolder(const std::string& out)
    : path_{(fs::weakly_canonical(fs::absolute(out)) / "").parent_path()} {
  if (fs::exists(path_) && !is_empty_folder(path_))
    throw UsageError{out + " is not an empty folder; choose another --out"};
  std::error_code error;
  is_new_ = fs::create_directories(path_, error);
  std::string work = path_ / "unfinished-XXXXXX";
  if (!error && mkdtemp(work.data()) == nullptr) error = {errno, std::generic_category()};
  if (error) {
    tidy();
    throw UsageError{fmt::format("cannot write in --out {}: {}", out, error.message())};
  }
  work_ = work;
}

bool CaptureFolder::has_capture() const {
  return fs::exists(path_ / capture_format::manifest_file);
}

void CaptureFolder::tidy() const noexcept {
  std::error_code ignored;
  if (!work_.empty()) fs::remove_all(work_, ignored);
  // This fails, as it should, once there is anything in it.
  if (is_new_) fs::remove(path_, ignored);
}

}  // namespace launchbench::program

// The --out of `capture`. It is filled where it stands and never replaced, since it may be a
// shell's current folder, a mount point, or closed to other users.
#pragma once

#include <string>

#include "os/files.hpp"

namespace launchbench::program {

class CaptureFolder {
 public:
  /// Makes the folder if there is none. Throws UsageError if it is not empty or not writable.
  explicit CaptureFolder(const std::string& out);
  CaptureFolder(const CaptureFolder&) = delete;
  CaptureFolder& operator=(const CaptureFolder&) = delete;
  /// Without a capture, leaves the folder as it was found.
  ~CaptureFolder() { tidy(); }

  [[nodiscard]] const fs::path& path() const { return path_; }
  /// For unfinished files. It lies within the other, so that they can be moved and need no copy.
  [[nodiscard]] const fs::path& work() const { return work_; }
  [[nodiscard]] bool has_capture() const;

 private:
  void tidy() const noexcept;

  fs::path path_;
  fs::path work_;
  bool is_new_{false};
};

}  // namespace launchbench::program

#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace launchbench {

/// A user's program, run as if the shell had started it: with our streams and terminal. A signal
/// that is sent to us alone goes on to it. There is one at a time.
class ForegroundProgram {
 public:
  /// `variables` are NAME=VALUE. Throws std::system_error when it cannot start.
  ForegroundProgram(const std::vector<std::string>& arguments,
                    const std::vector<std::string>& variables);

  /// As a shell reports it, with 128 added to a signal. Nothing while it runs.
  std::optional<int> exit_status(bool waits);

 private:
  pid_t pid_{0};
  std::optional<int> status_;
};

}  // namespace launchbench

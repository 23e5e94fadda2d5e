#pragma once

#include <optional>
#include <string>
#include <vector>

#include "program/signal_witness.hpp"

namespace launchbench::program {

/// A user's program, run as if the shell had started it: with our streams and terminal. A signal
/// that is sent to us alone goes on to it. There is one at a time.
class ForegroundProgram {
 public:
  /// `variables` are NAME=VALUE. Throws std::system_error when it cannot start.
  ForegroundProgram(const std::vector<std::string>& arguments,
                    const std::vector<std::string>& variables);
  ForegroundProgram(const ForegroundProgram&) = delete;
  ForegroundProgram& operator=(const ForegroundProgram&) = delete;
  ~ForegroundProgram();

  /// As a shell reports it, with 128 added to a signal. Nothing while it runs.
  std::optional<int> exit_status(bool waits);

  [[nodiscard]] pid_t pid() const { return pid_; }
  /// On CLOCK_MONOTONIC. The end is 0 until `exit_status` has seen it.
  [[nodiscard]] std::int64_t start_ns() const { return start_ns_; }
  [[nodiscard]] std::int64_t end_ns() const { return end_ns_; }

 private:
  SignalWitness witness_;
  pid_t pid_{0};
  std::int64_t start_ns_{0};
  std::int64_t end_ns_{0};
  std::optional<int> status_;
};

}  // namespace launchbench::program

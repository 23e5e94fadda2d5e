// Child processes. No shell is involved, and none outlives its parent.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "os/clock.hpp"
#include "os/files.hpp"

namespace launchbench {

struct Command {
  std::vector<std::string> arguments{};    ///< The first is the program's path.
  std::vector<std::string> environment{};  ///< NAME=VALUE, on top of ours.
  fs::path folder{};                       ///< Where it runs; ours when empty.
  int output_fd{2};                        ///< Gets its stdout and stderr.
  int inherited_fd{-1};                    ///< Stays open in the child, under the same number.
};

/// Our environment, with each NAME=VALUE of `overrides` in place of its own.
std::vector<std::string> environment_with(const std::vector<std::string>& overrides);
/// As exec takes them.
std::vector<char*> pointers_to(const std::vector<std::string>& texts);

class Process {
 public:
  explicit Process(const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { kill(); }

  /// Whether it ended by the deadline. Throws Interrupted.
  bool wait_until(Clock::time_point deadline);
  bool ended();
  /// Kills it and whatever it started.
  void kill() noexcept;
  [[nodiscard]] bool succeeded() const { return status_ == 0; }
  /// By SIGKILL.
  [[nodiscard]] bool was_killed() const;
  /// Such as "was killed by SIGSEGV (Segmentation fault)".
  [[nodiscard]] std::string how_it_ended() const;

 private:
  pid_t pid_;
  std::optional<int> status_;
};

/// While one lives, descendants that lose their parent become this process's children, even those
/// that left their process group. After an interrupt, it kills them all.
class OrphanKeeper {
 public:
  OrphanKeeper();
  OrphanKeeper(const OrphanKeeper&) = delete;
  OrphanKeeper& operator=(const OrphanKeeper&) = delete;
  ~OrphanKeeper();
};

struct Finished {
  bool succeeded{false};
  bool timed_out{false};
  std::string output{};  ///< The first MiB of stdout and stderr.
};

Finished run_to_end(Command command, Seconds limit);

}  // namespace launchbench

// The subcommands. Each returns its exit code, or throws one of the errors in os/errors.hpp.
#pragma once

#include <string>

#include "cli/options.hpp"
#include "run/executor.hpp"

namespace launchbench {

enum ExitCode : std::uint8_t {
  exit_ok = 0,
  exit_failed = 1,
  exit_usage = 2,
  exit_no_gpu = 3,
  exit_interrupted = 130,
};

ExitCode run_command(const Options& options, Executor& executor);
ExitCode list_command(const Options& options);
ExitCode devices_command(Executor& executor);
ExitCode selfcheck_command(const Options& options, Executor& executor);
ExitCode tune_command(const Options& options, Executor& executor);
/// These three return the watched program's own exit status.
ExitCode advise_command(const Options& options, Executor& executor);
ExitCode capture_command(const Options& options);
ExitCode try_command(const Options& options);
ExitCode debug_command(const Options& options);

/// One line on stderr, after the program's name.
void complain(const std::string& message);

}  // namespace launchbench

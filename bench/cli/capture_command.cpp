#include <iostream>

#include "cli/commands.hpp"

namespace launchbench {

ExitCode capture_command(const Options& options) {
  // Standard output is the program's.
  Console console{std::cerr, false};
  return static_cast<ExitCode>(program::run_and_capture(options.capture, options.out, console));
}

}  // namespace launchbench

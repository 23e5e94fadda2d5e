#include <iostream>

#include "cli/commands.hpp"
#include "cli/output_path.hpp"
#include "swapping/trying.hpp"

namespace launchbench {

ExitCode try_command(const Options& options) {
  // Standard output is the program's.
  Console console{std::cerr, false};
  const fs::path folder = expand_path(options.out.empty() ? default_folder() : options.out, 0);
  return static_cast<ExitCode>(swapping::try_in_the_program(options.trial, folder, console));
}

}  // namespace launchbench

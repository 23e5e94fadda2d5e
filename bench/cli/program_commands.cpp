// The commands that start a user's program. They print on stderr, since stdout is the program's.
#include <iostream>

#include "advise/advising.hpp"
#include "advise/from_files.hpp"
#include "cli/commands.hpp"
#include "cli/output_path.hpp"
#include "os/errors.hpp"
#include "os/interrupt.hpp"
#include "swapping/trying.hpp"
#include "swapping/wait_trial.hpp"

namespace launchbench {

ExitCode advise_command(const Options& options, Executor& executor) {
  const advise::Options& given = options.advise;
  if (given.command.empty() == given.from.empty())
    throw UsageError{"advise takes either '-- PROGRAM ARGUMENTS' or --from FOLDER|TRACE"};
  Console console{std::cerr, false};
  if (!given.from.empty()) {
    advise::advise_from_files(given, expand_path(options.out, 0), console);
    return exit_ok;
  }
  const fs::path folder = expand_path(options.out.empty() ? default_folder() : options.out, 0);
  const int status = advise::watch_and_advise(given, folder, executor, console);
  try {
    if (given.try_waits && status == 0 && !was_interrupted())
      swapping::try_waits(given.command, given.delay_s.value_or(0), folder, console);
  } catch (const std::exception& error) {
    // The exit status stays the program's.
    console.paragraph(std::string{"launchbench advise: "} + error.what(), Style::warning);
  }
  return static_cast<ExitCode>(status);
}

ExitCode capture_command(const Options& options) {
  Console console{std::cerr, false};
  return static_cast<ExitCode>(program::run_and_capture(options.capture, options.out, console));
}

ExitCode try_command(const Options& options) {
  Console console{std::cerr, false};
  const fs::path folder = expand_path(options.out.empty() ? default_folder() : options.out, 0);
  return static_cast<ExitCode>(swapping::try_in_the_program(options.trial, folder, console));
}

}  // namespace launchbench

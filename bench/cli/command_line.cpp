#include <iostream>
#include <sstream>

#include "cli/commands.hpp"
#include "core/text.hpp"
#include "launchbench/launchbench.hpp"
#include "os/errors.hpp"
#include "os/interrupt.hpp"
#include "os/process.hpp"
#include "output/progress.hpp"
#include "program/injected_program.hpp"
#include "run/plan_file.hpp"
#include "run/supervisor.hpp"
#include "run/worker_process.hpp"
#include "tune/compile/compiler.hpp"
#include "tune/device/trials.hpp"
#include "tune/job/request.hpp"
#include "worker/worker.hpp"

namespace launchbench {
namespace {

ExitCode run_saved_plan(const fs::path& path) {
  const Plan plan = load_plan(path);
  Supervisor supervisor;
  const auto records = collect(supervisor, plan);
  ExitCode code = exit_ok;
  for (std::size_t i = 0; i < records.size(); ++i) {
    if (!is_failure(records[i].back().outcome)) continue;
    complain(plan.cases[i].name + ": " + records[i].back().note);
    code = exit_failed;
  }
  return code;
}

ExitCode dispatch(const std::vector<std::string>& arguments) {
  if (arguments.size() == 3 && arguments[1] == worker_command) {
    // Its own statement, so that no copy of the body keeps device memory past the worker's context.
    Worker worker{{{tune::body_key, tune::make_body()}}};
    worker.serve(std::stoi(arguments[2]));
    return exit_ok;
  }
  if (arguments.size() == 2 && arguments[1] == program::witness_command) {
    program::serve_as_witness();
    return exit_ok;
  }
  reset_inherited_state();
  if (arguments.size() == 3 && arguments[1] == plan_command) return run_saved_plan(arguments[2]);
  if (arguments.size() > 1 && arguments[1] == tune::nvrtc_command) {
    return tune::run_nvrtc({arguments.begin() + 2, arguments.end()}) ? exit_ok : exit_failed;
  }
  const auto options = parse_options(arguments);
  if (!options) return exit_ok;
  if (options->subcommand == Subcommand::list) return list_command(*options);
  if (options->subcommand == Subcommand::debug) return debug_command(*options);
  if (options->subcommand == Subcommand::capture) return capture_command(*options);
  if (options->subcommand == Subcommand::trial) return try_command(*options);
  if (options->subcommand == Subcommand::advise) {
    // The program's signals and children are its own.
    Supervisor supervisor;
    return advise_command(*options, supervisor);
  }
  catch_interrupts();
  const OrphanKeeper orphans;
  Supervisor supervisor;
  WithProgress executor{supervisor};
  switch (options->subcommand) {
    case Subcommand::devices: return devices_command(executor);
    case Subcommand::selfcheck: return selfcheck_command(*options, executor);
    case Subcommand::tune: return tune_command(*options, supervisor);
    default: return run_command(*options, executor);
  }
}

}  // namespace

void complain(const std::string& message) {
  std::cout.flush();
  std::cerr << "launchbench: ";
  std::istringstream lines{message + '\n'};
  for (std::string line; std::getline(lines, line);) std::cerr << printable(line) << '\n';
}

int run_command_line(int argc, char** argv) {
  try {
    const ExitCode code = dispatch({argv, argv + argc});
    if (!std::cout.flush()) throw std::runtime_error{"cannot write to standard output"};
    return code;
  } catch (const UsageError& error) {
    complain(error.what());
    return exit_usage;
  } catch (const NoGpu& problem) {
    complain(std::string{"no usable GPU: "} + problem.what());
    return exit_no_gpu;
  } catch (const program::CannotStart& failure) {
    complain(failure.what());
    return failure.status;
  } catch (const Interrupted&) {
    complain("interrupted");
    return exit_interrupted;
  } catch (const std::exception& error) {
    complain(error.what());
    return exit_failed;
  }
}

}  // namespace launchbench

#include "cli/shared_steps.hpp"
#include "output/table.hpp"
#include "worker/worker.hpp"

namespace launchbench {

ExitCode debug_command(const Options& options) {
  const auto cases = select_cases(declared_families(), {}, options.selection);
  const Settings settings{.device = device_number(options.device), .launches = 1};
  Console console = Console::standard();
  Worker worker;
  ExitCode code = exit_ok;
  for (const Case& subject : cases) {
    const Execution execution = worker.run_here(subject, settings);
    const Record& record = execution.record;
    console.line(subject.name + ": " + (record.outcome == Outcome::measured ? "ran" : record.note));
    if (is_failure(record.outcome)) code = exit_failed;
    if (execution.tainted) break;
  }
  return code;
}

}  // namespace launchbench

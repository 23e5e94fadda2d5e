#include "cli/output_path.hpp"
#include "cli/shared_steps.hpp"
#include "output/console_results.hpp"
#include "tune/tuning.hpp"
#include "tune/verdict/report.hpp"

namespace launchbench {

ExitCode tune_command(const Options& options, Executor& executor) {
  const int device = device_number(options.device);
  tune::Tuning tuning{options.tune, make_plan(options, {}, device), executor};
  Console console = Console::standard();
  tune::print_kernel(tuning.experiment(), console);
  if (options.tune.dry_run) {
    tune::print_plan(tuning.experiment(), console);
    return tuning.has_failures() ? exit_failed : exit_ok;
  }

  const fs::path folder = expand_path(options.out.empty() ? default_folder() : options.out, device);
  const TraceOptions tracing = trace_options(options, device, folder);
  const tune::Tuned tuned = tuning.run(journal_options(options, folder));
  for (const auto& remark : tuned.remarks) complain(remark);
  if (tuned.verdicts.empty()) return conclude(tuned.run);

  const Results& results = tuned.run.results;
  print_machine(results, console);
  tune::print_verdicts(tuning.experiment(), results.rows, tuned.verdicts, console);
  print_totals(results, console);
  console.line("Results are in " + folder.string());
  trace_run(executor, tuned.plan, tuned.run, tracing, console);
  return conclude(tuned.run);
}

}  // namespace launchbench

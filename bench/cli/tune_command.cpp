#include "cli/output_path.hpp"
#include "cli/shared_steps.hpp"
#include "cli/stored_command.hpp"
#include "core/text.hpp"
#include "output/console_results.hpp"
#include "output/progress.hpp"
#include "tune/tuning.hpp"
#include "tune/verdict/plan_report.hpp"
#include "tune/verdict/report.hpp"

namespace launchbench {

ExitCode tune_command(const Options& given, Executor& executor) {
  const Options options = given.resume ? with_stored_command(given) : given;
  const int device = device_number(options.device);
  tune::Tuning tuning{options.tune, make_plan(options, {}, device), executor};
  tuning.prepare();
  Console console = Console::standard();
  tune::print_kernels(tuning.experiment(), console);
  if (options.tune.dry_run) {
    tune::print_plan(tuning.experiment(), console);
    return tuning.has_failures() ? exit_failed : exit_ok;
  }

  const fs::path folder = expand_path(options.out.empty() ? default_folder() : options.out, device);
  const TraceOptions tracing = trace_options(options, device, folder);
  tuning.run(journal_options(options, folder), [&] { store_command(options, folder); });
  for (const auto& remark : tuning.remarks()) complain(remark);

  const FinishedRun& run = tuning.finished();
  print_machine(run.results, console);
  tune::print_verdicts(tuning.standings(), console);
  print_totals(run.results, console);
  console.line("Results are in " + folder.string());
  if (tuning.standings().is_final) {
    if (!options.tune.capture.empty())
      console.line("To prove it in the program: launchbench try --from " +
                   quoted_for_shell(folder) + " -- PROGRAM ARGUMENTS");
    WithProgress with_progress{executor};
    trace_run(with_progress, tuning.plan(), run, tracing, console);
  } else {
    console.line("To continue: launchbench tune --resume --out " +
                 quoted_for_shell(replace_all(folder, "%", "%%")));
  }
  return conclude(run);
}

}  // namespace launchbench

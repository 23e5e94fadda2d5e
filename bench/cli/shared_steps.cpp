#include "cli/shared_steps.hpp"

#include <fmt/format.h>

#include "cli/output_path.hpp"
#include "core/text.hpp"
#include "core/values.hpp"
#include "os/errors.hpp"
#include "trace/nsight.hpp"

namespace launchbench {
namespace {

constexpr double quick_budget_s = 0.01;
// The time that this saves goes into further processes.
constexpr double budget_of_short_visits_s = 0.008;
constexpr std::size_t max_failures_named = 5;

}  // namespace

int device_number(const std::string& text) {
  const auto number = parse_integer(text);
  if (!number || *number < 0 || *number > 9999) {
    throw UsageError{fmt::format("--device takes a GPU's number, not '{}'", shorten(text))};
  }
  return static_cast<int>(*number);
}

Plan make_plan(const Options& options, std::vector<Case> cases, int device) {
  const bool quick = options.selection.quick;
  const Plan defaults;
  const bool is_a_full_run = options.subcommand == Subcommand::run && !quick;
  const bool adds_repetitions = is_a_full_run && !options.repetitions;
  double budget_s = adds_repetitions ? budget_of_short_visits_s : defaults.settings.budget_s;
  if (quick) budget_s = quick_budget_s;
  return {.cases = std::move(cases),
          .settings = {.device = device,
                       .budget_s = options.budget_s.value_or(budget_s),
                       .seed = options.seed.value_or(defaults.settings.seed),
                       .quick = quick,
                       .adapts_budget = is_a_full_run && !options.budget_s,
                       .adds_repetitions = adds_repetitions},
          .repetitions = options.repetitions.value_or(quick ? 1 : defaults.repetitions),
          .timeout_s = options.timeout_s.value_or(defaults.timeout_s)};
}

JournalOptions journal_options(const Options& options, const fs::path& folder) {
  const bool can_resume =
      options.subcommand == Subcommand::run || options.subcommand == Subcommand::tune;
  return {.folder = folder,
          .command_line = options.command_line,
          .selection = options.selection,
          .resume = options.resume,
          .advice_on_write_error = can_resume ? "; mend the cause and continue with --resume" : ""};
}

TraceOptions trace_options(const Options& options, int device, const fs::path& folder) {
  TraceOptions trace{.launches = options.launches, .timeline = expand_path(options.trace, device)};
  if (options.profile) trace.nsys = find_nsys(options.nsys);
  if (!trace.timeline.empty()) announce_output_file(trace.timeline, folder);
  return trace;
}

ExitCode conclude(const FinishedRun& run) {
  std::size_t failures = 0;
  for (const Summary& row : run.results.rows) {
    if (is_failure(row.outcome) && ++failures <= max_failures_named) {
      complain(fmt::format("{} ({}): {}", printable(row.name), to_string(row.outcome),
                           shorten(row.note, 300)));
    }
  }
  if (failures > max_failures_named) {
    complain(fmt::format("and {} more failed", failures - max_failures_named));
  }
  if (run.interrupted) {
    complain("interrupted; finished cases are saved in " + run.folder.string());
    return exit_interrupted;
  }
  if (!run.gpu_problem.empty()) {
    complain(fmt::format("{}; {} not run", run.no_gpu_note(),
                         counted(run.left_without_gpu, "GPU case")));
  }
  if (failures > 0) return exit_failed;
  return run.gpu_problem.empty() ? exit_ok : exit_no_gpu;
}

}  // namespace launchbench

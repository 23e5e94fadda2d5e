#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "cli/output_path.hpp"
#include "cli/shared_steps.hpp"
#include "core/text.hpp"
#include "google/runner.hpp"
#include "os/errors.hpp"
#include "output/console_problems.hpp"
#include "output/console_results.hpp"
#include "run/journal.hpp"

namespace launchbench {
namespace {

// A user's own program seldom has more, and has no findings to read in place of its tables.
constexpr std::size_t max_unselected_rows = 100;

std::vector<int> devices_for(const Options& options, const std::vector<Case>& cases,
                             Executor& executor) {
  const bool all = options.device == "all";
  const int chosen = all ? 0 : device_number(options.device);
  const bool host_only = std::ranges::count(cases, Stage::host, &Case::stage) == std::ssize(cases);
  if (host_only || (!all && chosen == 0)) return {chosen};
  try {
    if (!all) return {find_device(executor, chosen).index};
    const auto devices = executor.devices(false);
    std::vector<int> indices(devices.size());
    std::ranges::transform(devices, indices.begin(), &Device::index);
    return indices;
  } catch (const NoGpu&) {
    return {chosen};  // The run itself reports that, after its host cases.
  }
}

// `--resume --out DIR` is enough: whatever is left out comes from the journal.
Options with_stored_options(Options options) {
  if (options.out.empty()) throw UsageError{"--resume needs the --out of the run to continue"};
  const int first = options.device == "all" ? 0 : device_number(options.device);
  const JournalHeader stored = read_journal_header(folder_for(options, options.out, first));
  const Selection& given = options.selection;
  if (given.filter.empty() && given.axes.empty() && !given.quick)
    options.selection = stored.selection;
  if (options.device == "0") options.device = std::to_string(stored.settings.device);
  if (!stored.settings.adds_repetitions)
    options.repetitions = options.repetitions.value_or(stored.repetitions);
  if (!stored.settings.adapts_budget)
    options.budget_s = options.budget_s.value_or(stored.settings.budget_s);
  options.timeout_s = options.timeout_s.value_or(stored.timeout_s);
  options.seed = options.seed.value_or(stored.settings.seed);
  return options;
}

void print_tables(const FinishedRun& run, Console& console) {
  print_machine(run.results, console);
  print_families(run.results, console, run.no_gpu_note());
  print_totals(run.results, console);
  print_shared_cores(run.results, console);
}

bool wants_tables(const Options& options, const std::vector<Case>& cases) {
  const bool is_selection = !options.selection.filter.empty() || !options.selection.axes.empty();
  const bool keeps_no_folder = options.out.empty();
  return options.tables || is_selection || keeps_no_folder || cases.size() <= max_unselected_rows;
}

void print_briefly(const FinishedRun& run, Console& console) {
  print_machine(run.results, console);
  print_totals(run.results, console);
  print_problems(run.results, console, run.no_gpu_note());
  const std::string folder = quoted_for_shell(run.folder.string());
  console.line(fmt::format("Findings and charts: launchbench-report plot {} --out {}", folder,
                           quoted_for_shell((run.folder / "report").string())));
  console.line("Every row: results.csv, or run with --tables");
}

void write_as(const std::string& format, const FinishedRun& run, std::ostream& out) {
  if (format == "json") {
    write_json(run.results, out);
  } else if (format == "csv") {
    write_csv(run.results, out);
  } else {
    Console console{out, false};
    print_tables(run, console);
  }
}

ExitCode run_on(int device, const std::vector<Case>& cases, Options options, const fs::path& folder,
                Executor& executor) {
  const TraceOptions tracing = trace_options(options, device, folder);
  const fs::path extra_out = expand_path(options.extra_out, device);
  if (!extra_out.empty()) announce_output_file(extra_out, folder);
  // Of several GPUs, the later ones may not have been reached.
  if (options.device == "all" && !fs::exists(folder / journal_file)) options.resume = false;

  const Plan plan = make_plan(options, cases, device);
  FinishedRun run = run_with_journal(executor, plan, journal_options(options, folder));
  for (const Family& family : declared_families()) {
    if (std::ranges::count(cases, family.declaration.name, &Case::family) > 0) {
      run.results.questions[family.declaration.name] = family.declaration.question;
    }
  }
  save(run);
  if (!extra_out.empty()) {
    write_file(extra_out, [&](auto& out) { write_as(options.extra_out_format, run, out); });
  }
  Console console = options.format == "console" ? Console::standard() : Console{std::cerr, false};
  if (options.format != "console") {
    write_as(options.format, run, std::cout);
  } else if (wants_tables(options, cases)) {
    print_tables(run, console);
  } else {
    print_briefly(run, console);
  }
  if (!options.out.empty()) console.line("Results are in " + folder.string());
  trace_run(executor, plan, run, tracing, console);
  return conclude(run);
}

}  // namespace

ExitCode run_command(const Options& given, Executor& executor) {
  Options options = given.resume ? with_stored_options(given) : given;
  const auto cases = select_cases(declared_families(), plain_benchmark_names(), options.selection);
  const auto devices = devices_for(options, cases, executor);
  if (devices.size() > 1) {
    const bool shares_a_file = std::ranges::any_of(
        std::array{options.trace, options.extra_out},
        [](const std::string& path) { return !path.empty() && !contains(path, "%d"); });
    if (shares_a_file || options.format != "console") {
      throw UsageError{
          "with --device all, --trace and --benchmark_out need %d in their names, and "
          "--benchmark_format must be console"};
    }
  }
  // Who asks for Google Benchmark's kind of output expects no folder to appear beside it.
  std::optional<TemporaryFolder> scratch;
  if (options.out.empty() && (options.format != "console" || !options.extra_out.empty())) {
    scratch.emplace();
  } else if (options.out.empty()) {
    options.out = default_folder();
  }
  const std::string pattern = scratch ? scratch->path().string() : options.out;

  ExitCode worst = exit_ok;
  for (const int device : devices) {
    const ExitCode code =
        run_on(device, cases, options, folder_for(options, pattern, device), executor);
    if (code == exit_interrupted) return code;
    if (code != exit_ok && worst != exit_failed) worst = code;
  }
  return worst;
}

}  // namespace launchbench

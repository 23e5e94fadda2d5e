#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/measuring.hpp"
#include "cli/output_path.hpp"
#include "cli/tracing.hpp"
#include "cli/tune_references.hpp"
#include "cli/tune_report.hpp"
#include "core/text.hpp"
#include "os/errors.hpp"
#include "output/console_results.hpp"
#include "run/journal.hpp"
#include "run/worker_process.hpp"

namespace launchbench {
namespace {

using tune::Candidate;
using tune::Experiment;

// "sm_90", "sm_90a" and "sm_100f" are 90, 90 and 100.
int capability_in(const std::string& architecture) {
  const auto digits = architecture.substr(0, architecture.find_first_of("af"));
  const auto number = digits.starts_with("sm_") ? parse_integer(digits.substr(3)) : std::nullopt;
  if (!number || *number < 50 || *number > 999 || architecture.size() > digits.size() + 1) {
    throw UsageError{
        fmt::format("--arch takes a name such as sm_90, not '{}'", shorten(architecture))};
  }
  return static_cast<int>(*number);
}

void require_runs_on(int built_for, int capability) {
  if (built_for / 10 == capability / 10 && built_for <= capability) return;
  throw UsageError{fmt::format("code for sm_{} does not run on sm_{}", built_for, capability)};
}

// Compiles for the GPU, or in a dry run for --arch. Returns the architecture.
std::string prepare(Experiment& experiment, const Options& options, const Plan& empty_plan) {
  std::string architecture = options.tune.architecture;
  int capability = architecture.empty() ? 0 : capability_in(architecture);
  if (architecture.empty() || !options.tune.dry_run) {
    try {
      capability = pick_device(probe_devices(false), empty_plan.settings.device).capability;
    } catch (const NoGpu& problem) {
      const std::string cause = problem.what();
      if (options.tune.dry_run)
        throw UsageError{"with no GPU, --dry-run needs --arch, such as sm_90"};
      throw NoGpu{cause + "; --dry-run --arch sm_90 checks the sweep without one"};
    }
    if (architecture.empty()) {
      architecture = fmt::format("sm_{}", capability);
      if (tune::has_own_target(architecture)) architecture += 'a';
    } else if (architecture.ends_with('a') && capability_in(architecture) != capability) {
      throw UsageError{fmt::format("code for {} does not run on sm_{}", architecture, capability)};
    }
  }
  experiment.prepare(architecture, Seconds{std::max(empty_plan.timeout_s, 10.0)});
  require_runs_on(experiment.first_variant().architecture, capability);
  return architecture;
}

std::vector<ProblemVerdict> rank_problems(const Experiment& experiment,
                                          std::vector<Summary>& rows) {
  std::vector<std::vector<std::size_t>> members(experiment.problems.size());
  std::vector<ProblemVerdict> verdicts(members.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Candidate& candidate = experiment.candidates[i];
    members[candidate.problem].push_back(i);
    if (rows[i].verified)
      verdicts[candidate.problem].checked_against.insert(candidate.job.expected_from);
    if (rows[i].measured()) rows[i].metrics["tied_for_best"] = 0;
  }
  for (std::size_t problem = 0; problem < members.size(); ++problem) {
    verdicts[problem].ranking = tune::rank(rows, members[problem]);
    for (const std::size_t i : verdicts[problem].ranking.tied) rows[i].metrics["tied_for_best"] = 1;
  }
  return verdicts;
}

// What the verdict needs beyond the ranking: the suggested block, and stream against graph.
void follow_up(Experiment& experiment, const std::vector<Summary>& rows,
               std::vector<ProblemVerdict>& verdicts, Plan plan) {
  plan.repetitions = 1;
  std::vector<std::optional<Summary>*> targets;
  const auto add = [&](Candidate candidate, tune::Job::Task task, Timer timer,
                       std::optional<Summary>& target) {
    candidate.job.task = task;
    plan.cases.push_back(experiment.case_for(candidate, candidate.job, timer));
    targets.push_back(&target);
  };
  for (ProblemVerdict& verdict : verdicts) {
    if (verdict.ranking.tied.empty()) continue;
    const std::size_t winner = verdict.ranking.tied.front();
    const Candidate& best = experiment.candidates[winner];
    add(best, tune::Job::Task::stream, Timer::host, verdict.by_stream);
    add(best, tune::Job::Task::graph, Timer::host, verdict.by_graph);

    verdict.suggested_threads = std::llround(rows[winner].metrics.at("suggested_threads"));
    // The order is by time, so of equally near blocks the fastest stands for the suggestion.
    const std::size_t nearest = std::ranges::min(verdict.ranking.order, {}, [&](std::size_t i) {
      const auto distance = std::abs(threads_of(rows[i]) - verdict.suggested_threads);
      return std::pair{!rows[i].measured() && distance != 0, distance};
    });
    verdict.suggested = rows[nearest];
    if (threads_of(rows[nearest]) == verdict.suggested_threads) continue;
    if (const auto exact = experiment.with_threads(best, verdict.suggested_threads)) {
      add(*exact, tune::Job::Task::time, experiment.timer(), verdict.suggested);
    }
  }
  const auto records = collect(plan);
  for (std::size_t i = 0; i < targets.size(); ++i)
    *targets[i] = summarise(plan.cases[i], records[i]);
}

void report(const Experiment& experiment, const Measured& measured,
            const std::vector<ProblemVerdict>& verdicts, Console& console) {
  for (std::size_t problem = 0; problem < verdicts.size(); ++problem) {
    print_ranking(experiment, measured.results.rows, problem, verdicts[problem], console);
    print_verdict(experiment, measured.results.rows, verdicts[problem], console);
  }
}

}  // namespace

ExitCode tune_command(const Options& options) {
  Experiment experiment{options.tune};
  const int device = device_number(options.device);
  const Plan empty_plan = make_plan(options, {}, device);
  const std::string architecture = prepare(experiment, options, empty_plan);
  Console console = Console::standard();
  print_kernel(experiment, architecture, console);
  if (options.tune.dry_run) {
    print_plan(experiment, console);
    const auto fails = [](const Candidate& c) {
      return c.decided && is_failure(c.decided->outcome);
    };
    return std::ranges::any_of(experiment.candidates, fails) ? exit_failed : exit_ok;
  }

  const fs::path folder = expand_path(options.out.empty() ? default_folder() : options.out, device);
  // Found before the survey, which may be long.
  require_no_results(folder);
  const Tracing tracing{options, device, folder};
  establish_references(experiment, empty_plan);
  Plan plan = empty_plan;
  std::map<std::size_t, Record> decided;
  for (const Candidate& candidate : experiment.candidates) {
    if (candidate.decided) decided[plan.cases.size()] = *candidate.decided;
    plan.cases.push_back(experiment.case_for(candidate, candidate.job, experiment.timer()));
  }
  Measured measured = measure(plan, options, folder, decided);
  measured.results.questions[experiment.family] =
      "Which configuration of " + experiment.first_variant().kernel.signature() + " is fastest?";
  if (measured.interrupted || !measured.gpu_problem.empty()) {
    save(measured);
    return conclude(measured);
  }
  auto verdicts = rank_problems(experiment, measured.results.rows);
  save(measured);
  follow_up(experiment, measured.results.rows, verdicts, empty_plan);

  print_machine(measured.results, console);
  report(experiment, measured, verdicts, console);
  write_file(folder / "verdict.txt", [&](std::ostream& out) {
    Console file{out, false};
    report(experiment, measured, verdicts, file);
  });
  print_totals(measured.results, console);
  console.line("Results are in " + folder.string());
  tracing.run(plan, measured, console);
  return conclude(measured);
}

}  // namespace launchbench

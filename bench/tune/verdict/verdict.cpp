#include "tune/verdict/verdict.hpp"

#include <algorithm>
#include <cmath>

namespace launchbench::tune {

std::int64_t threads_of(const Summary& row) {
  const Shape block = parse_shape(row.point.text("block")).value_or(Shape{});
  return block[0] * block[1] * block[2];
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
    verdicts[problem].ranking = rank(rows, members[problem]);
    for (const std::size_t i : verdicts[problem].ranking.tied) rows[i].metrics["tied_for_best"] = 1;
  }
  return verdicts;
}

void follow_up(Executor& executor, Experiment& experiment, const std::vector<Summary>& rows,
               std::vector<ProblemVerdict>& verdicts, Plan plan) {
  plan.repetitions = 1;
  std::vector<std::optional<Summary>*> targets;
  const auto add = [&](Candidate candidate, Job::Task task, Timer timer,
                       std::optional<Summary>& target) {
    candidate.job.task = task;
    plan.cases.push_back(experiment.case_for(candidate, candidate.job, timer));
    targets.push_back(&target);
  };
  for (ProblemVerdict& verdict : verdicts) {
    if (verdict.ranking.tied.empty()) continue;
    const std::size_t winner = verdict.ranking.tied.front();
    const Candidate& best = experiment.candidates[winner];
    add(best, Job::Task::stream, Timer::host, verdict.by_stream);
    add(best, Job::Task::graph, Timer::host, verdict.by_graph);

    verdict.suggested_threads = std::llround(rows[winner].metrics.at("suggested_threads"));
    // The order is by time, so of equally near blocks the fastest stands for the suggestion.
    const std::size_t nearest = std::ranges::min(verdict.ranking.order, {}, [&](std::size_t i) {
      const auto distance = std::abs(threads_of(rows[i]) - verdict.suggested_threads);
      return std::pair{!rows[i].measured() && distance != 0, distance};
    });
    verdict.suggested = rows[nearest];
    if (threads_of(rows[nearest]) == verdict.suggested_threads) continue;
    if (const auto exact = experiment.with_threads(best, verdict.suggested_threads)) {
      add(*exact, Job::Task::time, experiment.timer(), verdict.suggested);
    }
  }
  const auto records = collect(executor, plan);
  for (std::size_t i = 0; i < targets.size(); ++i)
    *targets[i] = summarise(plan.cases[i], records[i]);
}

}  // namespace launchbench::tune

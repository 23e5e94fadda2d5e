#include "tune/verdict/verdict.hpp"

#include <algorithm>
#include <cmath>

namespace launchbench::tune {
namespace {

// The GPU then idles for a third of the time, waiting for launches.
constexpr double launch_bound_ratio = 1.5;
// A node of a graph takes up to this much longer than its kernel, unless the kernel is tiny.
constexpr double graph_overhead = 1.2;
// No launch costs this much, so a longer gap is another process's turn on the GPU, or on the CPU.
constexpr double longest_launch_ns = 100'000;

// Of equally near blocks, the fastest stands for the suggestion.
std::size_t nearest_swept(const std::vector<Summary>& rows, const ProblemVerdict& verdict) {
  return std::ranges::min(verdict.ranking.order, {}, [&](std::size_t i) {
    return std::pair{!rows[i].measured(),
                     std::abs(threads_of(rows[i]) - verdict.suggested_threads)};
  });
}

// The suggested block, where it was not swept and is safe to try. A kernel that was written for
// smaller blocks may fault or hang with a larger one.
std::optional<Candidate> unswept_suggestion(Experiment& experiment,
                                            const std::vector<Summary>& rows,
                                            ProblemVerdict& verdict) {
  std::int64_t largest_that_ran = 0;
  for (const std::size_t i : verdict.ranking.order) {
    if (threads_of(rows[i]) == verdict.suggested_threads) return std::nullopt;
    if (rows[i].measured()) largest_that_ran = std::max(largest_that_ran, threads_of(rows[i]));
  }
  if (verdict.suggested_threads > largest_that_ran) {
    verdict.why_not_suggested = "larger than any swept, so not tried";
    return std::nullopt;
  }
  return experiment.with_threads(experiment.candidates[verdict.ranking.tied.front()],
                                 verdict.suggested_threads);
}

}  // namespace

LaunchBound is_launch_bound(const Summary& best, const Summary& by_stream,
                            const Summary& by_graph) {
  for (const Summary* row : {&best, &by_stream, &by_graph}) {
    if (row->warnings.contains(Warning::gpu_shared)) return LaunchBound::gpu_was_shared;
  }
  // Under another timer, the graph's time is the nearest to the kernel's own.
  const double own_ns = best.point.timer == Timer::kernel ? best.median_ns : 0;
  const double kernel_ns = std::max(own_ns, by_graph.median_ns / graph_overhead);
  if (by_stream.median_ns <= launch_bound_ratio * kernel_ns) return LaunchBound::no;
  return by_stream.median_ns > longest_launch_ns ? LaunchBound::too_slow_to_be_launches
                                                 : LaunchBound::yes;
}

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
      verdicts[candidate.problem].checked_against.insert(candidate.job.reference.description);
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
  std::vector<std::function<void(Summary)>> takers;
  const auto ask = [&](Candidate candidate, Job::Task task, Timer timer,
                       std::function<void(Summary)> take) {
    candidate.job.task = task;
    plan.cases.push_back(experiment.case_for(candidate, candidate.job, timer));
    takers.push_back(std::move(take));
  };
  for (ProblemVerdict& verdict : verdicts) {
    if (verdict.ranking.tied.empty()) continue;
    const std::size_t winner = verdict.ranking.tied.front();
    const Candidate& best = experiment.candidates[winner];
    ask(best, Job::Task::stream, Timer::host,
        [&](Summary row) { verdict.by_stream = std::move(row); });
    ask(best, Job::Task::graph, Timer::host,
        [&](Summary row) { verdict.by_graph = std::move(row); });

    verdict.suggested_threads = std::llround(rows[winner].metrics.at("suggested_threads"));
    verdict.suggested = rows[nearest_swept(rows, verdict)];
    const auto exact = unswept_suggestion(experiment, rows, verdict);
    if (!exact) continue;
    ask(*exact, Job::Task::time, experiment.timer(),
        [&, verified = rows[winner].verified](Summary row) {
          row.verified = row.verified && verified;
          if (row.measured()) {
            verdict.suggested = std::move(row);
          } else {
            verdict.why_not_suggested = "which this kernel does not take";
          }
        });
    // Nobody asked for it, so whatever it does stays in a worker of its own.
    plan.cases.back().group += verdicts.size();
  }
  // The ranking stands even if the GPU is lost now.
  executor.run(plan, {.on_finished = [&](std::size_t index, int, const Reply& reply) {
                 takers[index](summarise(plan.cases[index], {reply.record}));
               }});
}

}  // namespace launchbench::tune

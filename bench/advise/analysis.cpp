#include "advise/analysis.hpp"

#include <cmath>

#include "advise/calibration.hpp"
#include "advise/clocks.hpp"
#include "advise/faster_kernels.hpp"
#include "advise/gains.hpp"
#include "advise/gpu_use.hpp"
#include "advise/host_gaps.hpp"
#include "advise/kernel_patterns.hpp"
#include "advise/obstacles.hpp"
#include "advise/profiler_cost.hpp"
#include "advise/slow_steps.hpp"
#include "advise/traced_gaps.hpp"
#include "base/launch_bound.hpp"

namespace launchbench::advise {
namespace {

using timeline::Timeline;

// Shares of a step. Beyond the first three, the user is told.
constexpr double worst_fit = 0.15;
constexpr double most_unexplained = 0.15;
constexpr double most_observer_cost = 0.05;
// What every prediction is unsure by, and what each doubt adds.
constexpr double least_uncertainty = 0.05;
constexpr double uncertainty_of_a_doubt = 0.1;
constexpr double least_cpu_share_when_spinning = 0.5;

void add_totals(const Timeline& timeline, Findings& findings) {
  std::vector<CallTotal> by_operation(timeline.operations.size());
  for (const timeline::Call& call : timeline.calls) {
    ++by_operation[call.operation].count;
    by_operation[call.operation].ns += static_cast<double>(call.end_ns - call.start_ns);
  }
  double lost_calls = 0;
  for (const timeline::Tick& tick : timeline.ticks) {
    lost_calls += static_cast<double>(tick.lost_calls);
    if (tick.is_logged) continue;
    for (const timeline::Tally& tally : tick.tallies) {
      by_operation[tally.family].count += static_cast<double>(tally.calls);
      by_operation[tally.family].ns += static_cast<double>(tally.ns);
    }
  }
  for (std::size_t id = 0; id < by_operation.size(); ++id) {
    const Operation& operation = timeline.operations[id];
    const auto [count, ns] = by_operation[id];
    if (count == 0) continue;
    findings.totals[operation.api].count += count;
    findings.totals[operation.api].ns += ns;
    const auto nodes =
        static_cast<double>(operation.nodes.size() + operation.conditional_nodes.size());
    if (queues_work(operation.kind)) findings.gpu_operations += count * std::max(1.0, nodes);
    if (operation.kind == CallKind::build) findings.graphs_built += count;
  }
  if (lost_calls > 0) findings.doubts.push_back({DoubtKind::lost_calls, lost_calls});
}

// The steps that the graph holds, in the unit in which the whole loop's are counted.
double logged_steps_in(const steps::RunShape& shape, const DependencyGraph& graph) {
  if (shape.main_phases().empty()) return std::min(1.0, graph.covered_ns / shape.ns());
  double logged = 0;
  double all = 0;
  for (const steps::Phase& phase : shape.main_phases()) {
    logged += static_cast<double>(phase.loops.front().steps.size());
    all += phase.loops.front().step_count();
  }
  return shape.step_count() * logged / all;
}

void add_spinning(const Baseline& baseline, const Played& played, double logged_steps,
                  Findings& findings) {
  if (findings.cpu_share.value_or(0) < least_cpu_share_when_spinning) return;
  double waiting_ns = 0;
  double waking_ns = 0;
  for (std::size_t id = 0; id < played.times.size(); ++id) {
    const Action& action = baseline.graph.actions[id];
    if (!action.blocks || action.kind() != CallKind::wait ||
        baseline.timeline.gpus[action.gpu].blocks_in_waits)
      continue;
    const double ns = played.times[id].returned_ns - played.times[id].called_ns;
    waiting_ns += ns / logged_steps;
    if (ns > baseline.costs.stream_latency)
      waking_ns += baseline.costs.blocking_penalty(ns) / logged_steps;
  }
  const bool is_worth_saying =
      waiting_ns > findings.step_ns() / 2 && waking_ns < findings.step_ns() / 4;
  if (is_worth_saying) findings.spinning_and_waking_ns = {waiting_ns, waking_ns};
}

// Adds the doubts about the graph, and gives how unsure they make a prediction.
double doubt_the_graph(const Baseline& baseline, const Played& played, Findings& findings) {
  const DependencyGraph& graph = baseline.graph;
  double uncertainty = least_uncertainty;
  const auto doubt = [&](DoubtKind kind, double amount) {
    findings.doubts.push_back({kind, amount});
    uncertainty += uncertainty_of_a_doubt;
  };
  double unexplained_ns = 0;
  double others_ns = 0;
  for (const Action& action : graph.actions) {
    unexplained_ns += action.unexplained_ns;
    others_ns += action.is_on_the_lane ? 0 : action.work_ns;
  }
  if (graph.is_an_excerpt)
    unexplained_ns =
        played.total_ns * findings.idle_behind(IdleCause::unseen_work) / findings.step_ns();
  const double fit = played.total_ns / graph.observed_ns;
  uncertainty += std::abs(fit - 1);
  if (std::abs(fit - 1) > worst_fit) doubt(DoubtKind::poor_fit, fit);
  if (unexplained_ns > most_unexplained * played.total_ns)
    doubt(DoubtKind::unexplained_waits, unexplained_ns / played.total_ns);
  // A trace's times already show how its threads keep in step.
  if (others_ns > 0 && baseline.timeline.spans.empty())
    doubt(DoubtKind::other_threads, others_ns / played.total_ns);
  if (baseline.costs.are_published()) doubt(DoubtKind::published_costs, 0);
  // On a busy host, the steps spread.
  if (const auto& loop = findings.main_loop; loop && !loop->is_irregular)
    uncertainty +=
        std::min(1.0, (loop->p90_ns - loop->p10_ns) / std::max(1.0, loop->median_ns)) / 8;
  return uncertainty;
}

// Sets what the profiler added to the loop, and gives the graph without it.
DependencyGraph discount_the_profiler(DependencyGraph graph, const Played& played,
                                      const timeline::Profiler& profiler, Findings& findings) {
  const auto share_at = [&](double slowdown) {
    return std::max(0.0,
                    1 - play(without_the_profiler(graph, slowdown)).total_ns / played.total_ns);
  };
  const Interval slowdown = slowdown_under(profiler);
  const double likeliest = std::sqrt(slowdown.low * slowdown.high);
  findings.profiler_share = share_at(likeliest);
  findings.profiler_share_range = {share_at(slowdown.low), share_at(slowdown.high)};
  graph.observed_ns *= 1 - findings.profiler_share;
  return without_the_profiler(std::move(graph), likeliest);
}

void analyse_the_loop(const Timeline& timeline, const steps::RunShape& shape, const Costs& costs,
                      Findings& findings) {
  DependencyGraph graph = graph_of(timeline, shape, costs);
  if (graph.observed_ns <= 0) return;
  const double logged_steps = logged_steps_in(shape, graph);
  findings.observer_share = (graph.covered_ns - graph.observed_ns) / shape.ns();
  findings.launches_graphs = std::ranges::count(graph.actions, CallKind::graph, &Action::kind) > 0;
  calibrate(graph, timeline, costs);
  const double guessed_dispatch_ns = timeline.profiler
                                         ? explain_traced_gaps(graph, timeline, costs)
                                         : explain_gaps(graph, timeline, costs, findings.framework);
  findings.feeding = feeding_of(graph, timeline, shape);
  Played played = play(graph);
  if (!(played.total_ns > 0)) return;
  if (findings.feeding.sets_the_pace) keep_to_the_feeders_pace(graph, played);

  std::optional<DependencyGraph> unprofiled;
  if (timeline.profiler)
    unprofiled = discount_the_profiler(graph, played, *timeline.profiler, findings);

  const Baseline baseline{timeline, graph, costs};
  findings.origins = origins_of(baseline);
  add_gpu_use(baseline, played, logged_steps, findings);
  add_slow_steps(baseline, findings);
  add_obstacles(baseline, logged_steps, findings);
  findings.typical_step = typical_step(baseline, played, findings.origins, shape.main_loop());
  add_spinning(baseline, played, logged_steps, findings);
  const Uncertainty uncertainty{doubt_the_graph(baseline, played, findings), guessed_dispatch_ns};
  if (unprofiled) {
    graph = std::move(*unprofiled);
    played = play(graph);
    findings.doubts.push_back({DoubtKind::profiler_cost, findings.profiler_share});
  }
  add_advice(baseline, played, logged_steps, uncertainty, findings);
  if (findings.kernels_matter())
    findings.patterns = kernel_patterns(baseline, findings, logged_steps);
  // Kernels that could run side by side keep the GPU busy, one at a time, while launches hold them
  // apart.
  const auto graph_advice = std::ranges::find(findings.advice, ChangeKind::graph, &Advice::kind);
  if (findings.keeps_the_gpu_busy() && graph_advice != findings.advice.end() &&
      is_launch_bound(findings.unprofiled_step_ns(), graph_advice->step_ns))
    findings.bound = Bound::launch;

  // Behind a full queue, the observer waits where the program would have.
  if (findings.observer_share > most_observer_cost && findings.bound != Bound::gpu)
    findings.doubts.push_back({DoubtKind::observer_cost, findings.observer_share});
  if (std::ranges::any_of(findings.kernels, [](const KernelUse& use) {
        return !use.ns || (use.operation->kind == CallKind::graph && use.operation->nodes.empty());
      }))
    findings.doubts.push_back({DoubtKind::graph_nodes_not_timed});
}

}  // namespace

Findings analyse(const Timeline& timeline, const Costs& costs) {
  const steps::RunShape shape = steps::shape_of(timeline);
  Findings findings{.timeline = &timeline,
                    .framework = framework_of(timeline),
                    .account = steps::account_of(timeline, shape),
                    .series = steps::series_of(timeline, shape),
                    .loop_ns = shape.ns(),
                    .steps = shape.step_count(),
                    .cpu_share = steps::cpu_share_in(timeline, shape.start_ns, shape.end_ns)};
  if (!timeline.is_finished) findings.doubts.push_back({DoubtKind::unfinished});
  const bool has_seen_the_range =
      std::ranges::count(timeline.operations, CallKind::step_start, &Operation::kind) > 0;
  if (!timeline.process.step_range.empty() && !has_seen_the_range)
    findings.doubts.push_back({DoubtKind::range_not_seen});
  if (timeline.profiler && !has_seen_the_range && findings.steps == 1)
    findings.doubts.push_back({DoubtKind::one_step});
  add_totals(timeline, findings);
  findings.gpu_totals = steps::gpu_totals(timeline);
  if (const steps::Loop* loop = shape.main_loop()) findings.main_loop = steps::figures_of(*loop);
  if (shape.ns() > 0) analyse_the_loop(timeline, shape, costs, findings);
  // A GPU that is mostly idle lowers its clock to rest, and loses nothing by it.
  if (findings.keeps_the_gpu_busy()) {
    findings.clock_fall =
        clock_fall_in(timeline.gpus[findings.main_gpu], shape.start_ns, shape.end_ns);
  }
  return findings;
}

bool needs_product_rates(const Timeline& timeline, const Costs& costs) {
  return has_wide_products(timeline) && analyse(timeline, costs).kernels_matter();
}

}  // namespace launchbench::advise

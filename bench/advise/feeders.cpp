#include "advise/feeders.hpp"

#include <algorithm>
#include <utility>

namespace launchbench::advise {
namespace {

using timeline::Timeline;

// A stall now and then, as at the start of an epoch, lasts as long however quick the steps are.
constexpr double least_share_of_steps = 0.08;
constexpr double least_share_of_time = 0.03;
// Handing a batch over takes a while even from workers that are mostly idle.
constexpr double busy_workers = 0.75;
constexpr double mostly_waiting = 0.5;
constexpr double least_busy_share_of_a_worker = 0.05;
constexpr double fewest_looks = 10;

// Calls `visit` with each action before which the lane waited for input. That is before a step's
// first work, or before an upload. Other waits, as for Python's lock, are not for input.
template <class Graph, class Visit>
void for_each_wait_for_input(Graph& graph, const Visit& visit) {
  for (const StepActions& step : graph.steps) {
    bool has_launched = false;
    for (auto& action : graph.actions_of(step)) {
      const bool may_need_input = !has_launched || action.engine == Engine::upload;
      if (may_need_input && action.awaiting_ns > action.gap_ns / 4) visit(step, action);
      has_launched |=
          action.is_on_the_lane && action.work_ns > 0 && action.engine == Engine::compute;
    }
  }
}

std::optional<double> busy_share_of_workers(const Timeline& timeline,
                                            const steps::RunShape& shape) {
  std::map<std::int32_t, std::pair<double, double>> busy_and_looks;
  for (const timeline::Tick& tick : timeline.ticks) {
    if (tick.end_ns <= shape.start_ns || tick.start_ns >= shape.end_ns) continue;
    for (const timeline::WorkerLoad& load : tick.workers) {
      busy_and_looks[load.pid].first += load.busy;
      busy_and_looks[load.pid].second += load.looks;
    }
  }
  if (busy_and_looks.empty()) return std::nullopt;
  // A child that only waits, such as a compiler's pool, feeds nothing.
  double busy = 0;
  double looks = 0;
  for (const auto& [pid, own] : busy_and_looks) {
    if (own.first < least_busy_share_of_a_worker * own.second) continue;
    busy += own.first;
    looks += own.second;
  }
  return looks >= fewest_looks ? std::min(1.0, busy / looks) : 0;
}

// As JAX's does, a thread may wait for the GPU through another.
bool waits_through_another_thread(const DependencyGraph& graph, double lane_waits) {
  const auto others = std::ranges::count_if(graph.actions, [](const Action& action) {
    return !action.is_on_the_lane && action.kind() == CallKind::wait;
  });
  return lane_waits == 0 && static_cast<std::size_t>(others) >= graph.steps.size();
}

}  // namespace

Feeding feeding_of(const DependencyGraph& graph, const Timeline& timeline,
                   const steps::RunShape& shape) {
  Feeding feeding;
  const auto uploads = std::ranges::count(graph.actions, Engine::upload, &Action::engine);
  if (uploads > 0) feeding.workers_busy = busy_share_of_workers(timeline, shape);
  const auto lane_waits =
      static_cast<double>(std::ranges::count_if(graph.actions, &Action::blocks));
  if (waits_through_another_thread(graph, lane_waits)) return feeding;

  double steps_that_wait = 0;
  const StepActions* latest = nullptr;
  for_each_wait_for_input(graph, [&](const StepActions& step, const Action& action) {
    feeding.awaiting_ns += action.awaiting_ns;
    steps_that_wait += std::exchange(latest, &step) != &step ? 1 : 0;
  });
  const double share = feeding.awaiting_ns / std::max(1.0, graph.observed_ns);
  const bool is_regular =
      share >= least_share_of_time &&
      steps_that_wait >= least_share_of_steps * static_cast<double>(graph.steps.size());
  const bool may_be_the_limit =
      feeding.workers_busy.value_or(1) >= busy_workers || share >= mostly_waiting;
  feeding.sets_the_pace = is_regular && may_be_the_limit;
  return feeding;
}

void keep_to_the_feeders_pace(DependencyGraph& graph, const Played& played) {
  for_each_wait_for_input(graph, [&](const StepActions& /*step*/, Action& action) {
    action.not_before_ns =
        played.times[static_cast<std::size_t>(&action - graph.actions.data())].called_ns;
  });
}

}  // namespace launchbench::advise

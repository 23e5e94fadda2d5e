#include "advise/feeders.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "core/statistics.hpp"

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
// For the loop's own thread, and the one that pins each batch.
constexpr int cores_of_the_loop = 2;

// Other calls may come first, as when PyTorch records an event to free the batch before.
bool leads_to_an_upload(const DependencyGraph& graph, const Action& from) {
  const auto rest = std::span{graph.actions}.subspan(graph.id_of(from));
  const auto work = std::ranges::find_if(
      rest, [](const Action& each) { return each.is_on_the_lane && each.work_ns > 0; });
  return work != rest.end() && work->engine == Engine::upload;
}

// Calls `visit` with each action before which the lane waited for input. That is before a step's
// first work, or before an upload. Other waits, as for Python's lock, are not for input.
template <class Graph, class Visit>
void for_each_wait_for_input(Graph& graph, const Visit& visit) {
  for (const StepActions& step : graph.steps) {
    bool has_launched = false;
    for (auto& action : graph.actions_of(step)) {
      const bool has_waited = action.awaiting_ns > action.gap_ns / 4;
      if (has_waited && (!has_launched || leads_to_an_upload(graph, action))) visit(step, action);
      has_launched |=
          action.is_on_the_lane && action.work_ns > 0 && action.engine == Engine::compute;
    }
  }
}

void add_workers(const Timeline& timeline, const steps::RunShape& shape, Feeding& feeding) {
  const auto is_in_the_loop = [&](const timeline::Tick& tick) {
    return tick.end_ns > shape.start_ns && tick.start_ns < shape.end_ns;
  };
  std::map<std::int32_t, std::pair<double, double>> busy_and_looks;
  for (const timeline::Tick& tick : timeline.ticks | std::views::filter(is_in_the_loop)) {
    for (const timeline::WorkerLoad& load : tick.workers) {
      busy_and_looks[load.pid].first += load.busy;
      busy_and_looks[load.pid].second += load.looks;
    }
  }
  if (busy_and_looks.empty()) return;
  // A child that only waits, such as a compiler's pool, feeds nothing.
  std::erase_if(busy_and_looks, [](const auto& each) {
    return each.second.first < least_busy_share_of_a_worker * each.second.second;
  });
  double busy = 0;
  double looks = 0;
  for (const auto& [pid, own] : busy_and_looks) {
    busy += own.first;
    looks += own.second;
  }
  feeding.workers_busy = looks >= fewest_looks ? std::min(1.0, busy / looks) : 0;

  // Each epoch may start new ones, so they are counted a tick at a time.
  std::vector<double> at_once;
  for (const timeline::Tick& tick : timeline.ticks | std::views::filter(is_in_the_loop)) {
    const auto count = std::ranges::count_if(
        tick.workers, [&](const auto& load) { return busy_and_looks.contains(load.pid); });
    if (count > 0) at_once.push_back(static_cast<double>(count));
  }
  if (!at_once.empty()) feeding.workers = static_cast<int>(median(std::move(at_once)));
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
  if (uploads > 0) add_workers(timeline, shape, feeding);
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

std::optional<Change> add_loader_workers(const Baseline& baseline, const Feeding& feeding) {
  const bool are_the_limit = feeding.sets_the_pace && feeding.workers_busy >= busy_workers;
  if (!are_the_limit) return std::nullopt;
  Change change{ChangeKind::more_workers, baseline.graph};
  for_each_wait_for_input(change.graph, [&](const StepActions& /*step*/, Action& action) {
    action.gap_ns -= std::max(0.0, action.awaiting_ns - handing_over_ns);
    action.not_before_ns = 0;
    change.touched.push_back(change.graph.id_of(action));
  });
  return change;
}

int workers_for(double gain, const Feeding& feeding, int cores) {
  const double working = feeding.workers * feeding.workers_busy.value_or(0);
  const auto enough = static_cast<int>(std::ceil(working * gain / busy_workers));
  return std::min(enough, cores - cores_of_the_loop);
}

void keep_to_the_feeders_pace(DependencyGraph& graph, const Played& played) {
  for_each_wait_for_input(graph, [&](const StepActions& /*step*/, Action& action) {
    action.not_before_ns = played.times[graph.id_of(action)].called_ns;
  });
}

}  // namespace launchbench::advise

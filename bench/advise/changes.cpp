#include "advise/changes.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace launchbench::advise {
namespace {

constexpr std::size_t least_copies_to_merge = 4;
constexpr std::size_t most_waits_followed = 16;
constexpr std::uint64_t readback_bytes = 4096;
// A step that never waits can share a graph with the following ones.
constexpr double launches_in_a_long_graph = 100;
// Loading or compiling code inside a call is not the cost of launching.
constexpr double longest_launch_ns = 1e6;
// Going from a framework's Python into the launch of a graph takes about this many launches.
constexpr double launches_for_a_replay = 1.5;

std::optional<Change> if_it_touches_any(Change change) {
  return change.touched.empty() ? std::nullopt : std::optional{std::move(change)};
}

// A wait may be all that makes one stream's work follow another's, so an event takes its place.
void keep_order_across(const std::vector<ActionId>& removed_waits, DependencyGraph& graph) {
  std::map<Id, std::size_t> waits_followed;  // By stream.
  std::size_t waits = 0;
  for (ActionId id = 0; id < graph.actions.size(); ++id) {
    Action& action = graph.actions[id];
    if (waits < removed_waits.size() && removed_waits[waits] == id) ++waits;
    if (!action.is_on_the_lane || action.work_ns <= 0) continue;
    const std::size_t followed = std::exchange(waits_followed[action.call->stream], waits);
    if (followed == waits) continue;
    const auto given = graph.comes_after(action);
    std::vector<ActionId> earlier{given.begin(), given.end()};
    const std::size_t first = std::max(followed, waits - std::min(waits, most_waits_followed));
    for (std::size_t at = first; at < waits; ++at) earlier.push_back(removed_waits[at]);
    graph.set_comes_after(action, earlier);
  }
}

// All from the launch before a download to the launch after.
double dispatch_around_the_download(const std::vector<Action*>& calls) {
  const auto download = std::ranges::find(calls, Engine::download, &Action::engine);
  if (download == calls.end())
    return std::ranges::max(calls, {}, &Action::dispatch_ns)->dispatch_ns;
  // A step's last call is followed by its first.
  std::vector<Action*> from_it{download, calls.end()};
  from_it.insert(from_it.end(), calls.begin(), download);
  const auto first_launch = std::ranges::find_if(from_it, &Action::is_launch);
  const auto after_the_last =
      std::find_if(from_it.rbegin(), from_it.rend(), std::mem_fn(&Action::is_launch)).base();
  double ns = 0;
  for (auto at = from_it.begin(); at != from_it.end(); ++at) {
    if (at <= first_launch || at >= after_the_last) ns += (*at)->dispatch_ns + (*at)->call_ns;
  }
  return ns;
}

// JAX waits for a callback, and not in the driver, so its wait lies in the gaps. That stays, with
// the dispatch of one operation. Without samples of the wait, only its place is known.
double round_trip_ns(const std::vector<Action*>& calls) {
  double fetching_ns = 0;
  double launching_ns = 0;
  for (const Action* action : calls) {
    fetching_ns += action->fetching_ns;
    launching_ns += action->dispatch_ns - action->fetching_ns + action->call_ns;
  }
  if (fetching_ns == 0) return dispatch_around_the_download(calls);
  const auto launches = static_cast<double>(std::ranges::count_if(calls, &Action::is_launch));
  return fetching_ns + launching_ns / std::max(1.0, launches);
}

// The host does the rest of its work for these calls first, and then launches them all at once.
void replace_by_a_graph(const std::vector<Action*>& calls, double steps_in_a_graph,
                        double kept_share, const Costs& costs, Change& change) {
  const auto is_node = [](const Action* each) { return each->work_ns > 0; };
  if (std::ranges::count_if(calls, is_node) < 2 && steps_in_a_graph == 1) return;
  double kept_ns = 0;
  double not_before_ns = 0;
  double replay_ns =
      std::min(calls.front()->dispatch_ns, launches_for_a_replay * costs.stream_launch);
  if (std::ranges::any_of(calls, [](const Action* each) { return each->operation->calls_back(); }))
    replay_ns = round_trip_ns(calls);
  for (Action* action : calls) {
    kept_ns +=
        action->gap_ns - action->dispatch_ns + std::max(0.0, action->call_ns - longest_launch_ns);
    kept_ns += kept_share * (action->dispatch_ns + action->call_ns);
    not_before_ns = std::max(not_before_ns, action->not_before_ns);
    action->gap_ns = action->dispatch_ns = action->call_ns = action->not_before_ns = 0;
    if (!is_node(action)) continue;
    change.touched.push_back(change.graph.id_of(*action));
    action->latency_ns = costs.graph_latency;
    // A copy to or from the host stays on its engine, which is no quicker in a graph.
    if (action->engine != Engine::compute) continue;
    action->spacing_ns = 0;
    action->work_ns = std::max(1.0, action->work_ns + costs.graph_gap);
  }
  Action& launch = *calls.front();
  launch.gap_ns = kept_ns + replay_ns / steps_in_a_graph;
  launch.not_before_ns = not_before_ns;
  launch.call_ns = costs.graph_launch / steps_in_a_graph;
}

// Calls that can be captured together, and the call that ends them.
struct Part {
  std::vector<Action*> calls{};
  Action* next{nullptr};
};

std::vector<Part> parts_of(std::span<Action> step) {
  std::vector<Part> parts(1);
  for (Action& action : step) {
    if (!action.is_on_the_lane) continue;
    const bool is_a_mark =
        action.kind() == CallKind::step_start || action.kind() == CallKind::step_end;
    if (can_be_captured(action) || is_a_mark) {
      parts.back().calls.push_back(&action);
    } else if (!parts.back().calls.empty()) {
      parts.back().next = &action;
      parts.emplace_back();
    }
  }
  if (parts.back().calls.empty()) parts.pop_back();
  return parts;
}

std::optional<Change> capture_parts(const Baseline& baseline, bool takes_only_the_longest,
                                    double kept_share) {
  Change change{ChangeKind::graph, baseline.graph};
  std::size_t shared_graphs = 0;
  for (const StepActions& step : change.graph.steps) {
    if (step.loop->is_irregular) continue;
    const std::span<Action> actions = change.graph.actions_of(step);
    const bool waits = std::ranges::any_of(
        actions, [](const Action& each) { return each.blocks || each.operation->calls_back(); });
    const double steps_in_a_graph =
        waits ? 1 : std::ceil(launches_in_a_long_graph / static_cast<double>(actions.size()));
    shared_graphs += steps_in_a_graph > 1 ? 1 : 0;
    std::vector<Part> parts = parts_of(actions);
    if (takes_only_the_longest && !parts.empty())
      parts = {std::ranges::max(parts, {}, [](const Part& part) { return part.calls.size(); })};
    for (const Part& part : parts) {
      // The way back out of the framework goes too.
      if (part.next != nullptr && part.calls.size() > 1)
        part.next->gap_ns -= std::exchange(part.next->dispatch_ns, 0);
      replace_by_a_graph(part.calls, steps_in_a_graph, kept_share, baseline.costs, change);
    }
  }
  if (2 * shared_graphs > change.graph.steps.size())
    change.kind = ChangeKind::graph_of_several_steps;
  return if_it_touches_any(std::move(change));
}

// A live run's pageable copies already have a pinned one's time on the GPU. A trace's have their
// own, and the published costs hold only for a link as fast as an H100's.
class PinnedRates {
 public:
  explicit PinnedRates(const Baseline& baseline) : baseline_{baseline} {
    for (const Action& action : baseline.graph.actions) {
      const Operation& copy = *action.operation;
      if (!copy.is_transfer() || copy.bytes <= small_copy_bytes) continue;
      double& best = bytes_a_ns_[copy.direction];
      best = std::max(best, static_cast<double>(copy.bytes) / action.work_ns);
    }
  }

  [[nodiscard]] double time_for(const Operation& copy) const {
    if (baseline_.timeline.spans.empty()) return INFINITY;
    const auto bytes = static_cast<double>(copy.bytes);
    const double as_the_quickest_ns = bytes / bytes_a_ns_.at(copy.direction);
    if (!has_a_published_gpu(baseline_.timeline)) return as_the_quickest_ns;
    return std::min(as_the_quickest_ns, baseline_.costs.pinned_copy(copy.direction, bytes));
  }

 private:
  const Baseline& baseline_;
  std::map<Direction, double> bytes_a_ns_;
};

}  // namespace

std::optional<Change> edit_each(const Baseline& baseline, ChangeKind kind,
                                const std::function<bool(Action&)>& edit) {
  Change change{kind};
  for (const Action& given : baseline.graph.actions) {
    Action action = given;
    if (!action.is_on_the_lane || !edit(action)) continue;
    if (change.touched.empty()) change.graph = baseline.graph;
    change.touched.push_back(baseline.graph.id_of(given));
    change.graph.actions[change.touched.back()] = action;
  }
  return if_it_touches_any(std::move(change));
}

void remove(Action& action) {
  action.gap_ns -= std::exchange(action.dispatch_ns, 0);
  action.blocks = false;
  action.call_ns = action.return_ns = action.work_ns = action.latency_ns = action.spacing_ns = 0;
}

bool can_be_captured(const Action& action) {
  const Operation& operation = *action.operation;
  if (operation.kind == CallKind::record || operation.kind == CallKind::order) return true;
  const bool is_fixed =
      operation.is_pageable || (operation.kind == CallKind::copy && operation.is_synchronous);
  return queues_work(operation.kind) && !is_fixed;
}

bool stalls(const Action& action) {
  return action.blocks &&
         (action.kind() == CallKind::wait ||
          (action.engine == Engine::download && action.operation->bytes <= readback_bytes));
}

std::size_t closing_stalls(std::span<const Action> step) {
  std::size_t index = step.size();
  const auto is_work = [](const Action& action) {
    return action.is_on_the_lane && action.work_ns > 0 && !stalls(action);
  };
  while (index > 0 && !is_work(step[index - 1])) --index;
  return index;
}

std::optional<Change> capture_graphs(const Baseline& baseline) {
  return capture_parts(baseline, false, 0);
}

std::optional<Change> capture_longest_parts(const Baseline& baseline, double kept_share) {
  return capture_parts(baseline, true, kept_share);
}

std::optional<Change> drop_waits(const Baseline& baseline) {
  const DependencyGraph& graph = baseline.graph;
  const auto has_inner_stalls = [&](const StepActions& step) {
    const auto actions = graph.actions_of(step);
    return std::ranges::any_of(actions.first(closing_stalls(actions)), stalls);
  };
  const auto with_inner =
      static_cast<std::size_t>(std::ranges::count_if(graph.steps, has_inner_stalls));
  const bool keeps_the_last = 2 * with_inner > graph.steps.size();
  Change change{keeps_the_last ? ChangeKind::inner_waits : ChangeKind::closing_waits, graph};
  for (const StepActions& step : graph.steps) {
    const std::span<Action> actions = change.graph.actions_of(step);
    for (Action& action : keeps_the_last ? actions.first(closing_stalls(actions)) : actions) {
      if (!stalls(action)) continue;
      remove(action);
      change.touched.push_back(change.graph.id_of(action));
    }
  }
  keep_order_across(change.touched, change.graph);
  return if_it_touches_any(std::move(change));
}

std::optional<Change> drop_fetches(const Baseline& baseline) {
  return edit_each(baseline, ChangeKind::fetches, [](Action& action) {
    action.gap_ns -= action.fetching_ns;
    action.dispatch_ns -= action.fetching_ns;
    return std::exchange(action.fetching_ns, 0) > 0;
  });
}

std::optional<Change> wait_a_step_later(const Baseline& baseline) {
  Change change{ChangeKind::host_beside_gpu, baseline.graph};
  const std::vector<StepActions>& steps = change.graph.steps;
  for (std::size_t i = 0; i + 1 < steps.size(); ++i) {
    if (steps[i].end != steps[i + 1].first) continue;
    const std::span<Action> actions = change.graph.actions_of(steps[i]);
    const auto closing = actions.subspan(closing_stalls(actions));
    const auto wait = std::ranges::find_if(closing, stalls);
    if (wait == closing.end()) continue;
    // What the host does before the next step's first kernel moves to before this step's wait.
    for (Action& next : change.graph.actions_of(steps[i + 1])) {
      const double moved_ns = next.gap_ns - next.dispatch_ns;
      next.gap_ns -= moved_ns;
      wait->gap_ns += moved_ns;
      if (next.is_on_the_lane && next.work_ns > 0 && next.engine == Engine::compute) break;
    }
    change.touched.push_back(change.graph.id_of(*wait));
  }
  return if_it_touches_any(std::move(change));
}

std::optional<Change> give_the_loader_workers(const Baseline& baseline) {
  return edit_each(baseline, ChangeKind::loader_workers, [](Action& action) {
    const double moved_ns = action.loader_ns - handing_over_ns;
    action.gap_ns -= moved_ns;
    return moved_ns > 0;
  });
}

std::optional<Change> pin_memory(const Baseline& baseline) {
  const PinnedRates rates{baseline};
  return edit_each(baseline, ChangeKind::pinned_memory, [&](Action& action) {
    const Operation& copy = *action.operation;
    if (!copy.is_transfer() || !copy.is_pageable || copy.bytes <= small_copy_bytes) return false;
    action.blocks = copy.is_synchronous;
    action.call_ns = std::min(action.call_ns, baseline.costs.stream_launch);
    action.return_ns = action.unexplained_ns = action.held_ns = 0;
    action.work_ns = std::min(action.work_ns, rates.time_for(copy));
    return true;
  });
}

std::optional<Change> merge_small_copies(const Baseline& baseline, Direction direction) {
  const bool are_uploads = direction == Direction::to_device;
  Change change{are_uploads ? ChangeKind::merged_uploads : ChangeKind::merged_downloads};
  for (const StepActions& step : baseline.graph.steps) {
    std::vector<ActionId> copies;
    double bytes = 0;
    for (const Action& action : baseline.graph.actions_of(step)) {
      const Operation& copy = *action.operation;
      if (!action.is_on_the_lane || copy.direction != direction || copy.bytes > small_copy_bytes)
        continue;
      copies.push_back(baseline.graph.id_of(action));
      bytes += static_cast<double>(copy.bytes);
    }
    if (copies.size() < least_copies_to_merge) continue;
    if (change.touched.empty()) change.graph = baseline.graph;
    // Inputs must be there for the first user, and outputs are ready after the last.
    const ActionId kept = are_uploads ? copies.front() : copies.back();
    for (const ActionId copy : copies) {
      if (copy != kept) remove(change.graph.actions[copy]);
      change.touched.push_back(copy);
    }
    const Costs& costs = baseline.costs;
    change.graph.actions[kept].work_ns +=
        std::max(0.0, costs.pinned_copy(direction, bytes) - costs.pinned_copy(direction, 0));
  }
  return if_it_touches_any(std::move(change));
}

std::optional<Change> allocate_once(const Baseline& baseline) {
  // A trace with no loop may hold the program's start, where CUDA's own start hides in these calls.
  const bool is_unmarked = baseline.timeline.process.step_range.empty();
  if (baseline.graph.is_an_excerpt && is_unmarked && baseline.graph.steps.size() < 2)
    return std::nullopt;
  // Memory that only grows, as a cache does, has no frees to go with it.
  const auto is_free = [](const Action& action) { return action.kind() == CallKind::free; };
  if (std::ranges::none_of(baseline.graph.actions, is_free)) return std::nullopt;
  return edit_each(baseline, ChangeKind::allocations, [&](Action& action) {
    if (action.kind() != CallKind::allocate && !is_free(action)) return false;
    remove(action);
    return true;
  });
}

std::optional<Change> spin_in_waits(const Baseline& baseline) {
  return edit_each(baseline, ChangeKind::spinning, [&](Action& action) {
    if (action.kind() != CallKind::wait || !baseline.timeline.gpus[action.gpu].blocks_in_waits)
      return false;
    action.return_ns = 0;
    return true;
  });
}

}  // namespace launchbench::advise

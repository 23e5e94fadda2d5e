#include "advise/overlap.hpp"

#include <algorithm>

#include "advise/independence.hpp"

namespace launchbench::advise {
namespace {

// Comparing addresses takes time and memory by the square of this.
constexpr std::size_t most_work_in_a_step = 4000;
// Two calls on an event, to order one stream after another.
constexpr double launches_for_an_order = 0.5;

std::vector<const Action*> work_in(const DependencyGraph& graph, const StepActions& step) {
  std::vector<const Action*> work;
  for (const Action& action : graph.actions_of(step)) {
    if (action.is_on_the_lane && action.work_ns > 0) work.push_back(&action);
  }
  return work;
}

// One step that was looked at closely stands for all those with the same kernels.
struct Example {
  std::vector<const Action*> work{};
  Independence independence{};

  [[nodiscard]] bool stands_for(const std::vector<const Action*>& other) const {
    const auto family = [](const Action* action) { return action->operation->family; };
    return std::ranges::equal(work, other, {}, family, family);
  }
};

std::map<const steps::Loop*, Example> examples_in(const Baseline& baseline) {
  std::map<const steps::Loop*, Example> examples;
  // A trace has no addresses.
  if (baseline.timeline.profiler) return examples;
  for (const StepActions& step : baseline.graph.steps) {
    if (examples.contains(step.loop)) continue;
    auto work = work_in(baseline.graph, step);
    if (work.size() > most_work_in_a_step) continue;
    if (auto independence = independence_of(work, baseline.timeline))
      examples[step.loop] = {std::move(work), std::move(*independence)};
  }
  return examples;
}

// Within a step, each piece of work comes after only what it needs. Whatever waited for the step's
// work waits for all of it, and so does the step's last action, so that steps stay in turn.
void spread_over_streams(const StepActions& step, const Independence& independence,
                         const Baseline& baseline, Change& change) {
  std::vector<ActionId> ids;
  std::vector<ActionId> loose_ends;
  std::vector<ActionId> start;
  for (ActionId id = step.first; id < step.end; ++id) {
    Action& action = change.graph.actions[id];
    if (!action.is_on_the_lane) continue;
    const auto given = baseline.graph.comes_after(baseline.graph.actions[id]);
    if (ids.empty() && action.work_ns > 0) start.assign(given.begin(), given.end());
    std::vector<ActionId> after;
    if (action.work_ns > 0) {
      for (const std::size_t need : independence.needs[ids.size()]) after.push_back(ids[need]);
      if (after.empty()) after = start;
      // Where the program asks for an order, it is taken to need it.
      std::ranges::copy_if(given, std::back_inserter(after), [&](ActionId earlier) {
        return baseline.graph.actions[earlier].kind() == CallKind::order;
      });
      if (!ids.empty() && std::ranges::count(after, ids.back()) == 0) {
        action.call_ns += launches_for_an_order * baseline.costs.stream_launch;
        change.touched.push_back(id);
      }
      std::erase_if(loose_ends, [&](ActionId each) { return std::ranges::count(after, each) > 0; });
      ids.push_back(id);
    }
    const bool ends_an_open_step = id + 1 == step.end && action.work_ns > 0;
    if (action.work_ns == 0) after.assign(given.begin(), given.end());
    if (action.work_ns == 0 || action.blocks || ends_an_open_step)
      after.insert(after.end(), loose_ends.begin(), loose_ends.end());
    if (action.work_ns > 0) loose_ends.push_back(id);
    change.graph.set_comes_after(action, after);
  }
}

std::optional<Change> prefetch_inputs(const Baseline& baseline) {
  Change change{ChangeKind::prefetch};
  for (const StepActions& step : baseline.graph.steps) {
    for (ActionId id = step.first; id < step.end; ++id) {
      const Action& action = baseline.graph.actions[id];
      if (!action.is_on_the_lane || action.work_ns <= 0) continue;
      // Its input is what a step uploads before its first kernel.
      if (action.engine != Engine::upload) break;
      if (action.blocks || action.operation->is_pageable) continue;
      if (change.touched.empty()) change.graph = baseline.graph;
      change.graph.actions[id].is_ahead = true;
      change.graph.actions[id].call_ns += launches_for_an_order * baseline.costs.stream_launch;
      change.touched.push_back(id);
    }
  }
  return change.touched.empty() ? std::nullopt : std::optional{std::move(change)};
}

}  // namespace

Overlaps overlaps_of(const Baseline& baseline) {
  const auto examples = examples_in(baseline);
  Overlaps overlaps;
  bool has_freedom = false;
  for (const auto& [loop, example] : examples) {
    const auto has_addresses = [&](const Action* each) {
      return !detail_of(baseline.timeline, *each)->accesses.empty();
    };
    overlaps.were_addresses_seen |=
        std::ranges::any_of(example.work, has_addresses) || example.work.size() == 1;
    overlaps.feeds_back |= example.independence.feeds_back;
    const auto& needs = example.independence.needs;
    for (std::size_t at = 1; at < needs.size(); ++at)
      has_freedom |= std::ranges::count(needs[at], at - 1) == 0;
  }
  if (!overlaps.feeds_back) overlaps.prefetch = prefetch_inputs(baseline);
  if (!has_freedom) return overlaps;

  Change change{ChangeKind::streams, baseline.graph};
  for (const StepActions& step : baseline.graph.steps) {
    const auto example = examples.find(step.loop);
    if (example != examples.end() && example->second.stands_for(work_in(baseline.graph, step)))
      spread_over_streams(step, example->second.independence, baseline, change);
  }
  if (!change.touched.empty()) overlaps.streams = std::move(change);
  return overlaps;
}

}  // namespace launchbench::advise

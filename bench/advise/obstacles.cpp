#include "advise/obstacles.hpp"

#include <set>

namespace launchbench::advise {
namespace {

// One that only a few steps have is no obstacle to capturing the others.
constexpr double least_share_of_steps = 0.1;
// Of the commonest place's calls.
constexpr double least_share_of_a_place = 0.005;

// The most kernels that differ between two steps which follow one another.
std::size_t changing_kernels(const Baseline& baseline) {
  const DependencyGraph& graph = baseline.graph;
  std::map<std::pair<const steps::Loop*, std::size_t>, std::pair<Id, std::optional<std::uint32_t>>>
      latest;
  std::set<std::pair<const steps::Loop*, std::size_t>> changing;
  for (const StepActions& step : graph.steps) {
    std::size_t number = 0;
    for (const Action& action : graph.actions_of(step)) {
      if (!action.is_on_the_lane || action.kind() != CallKind::launch) continue;
      const auto place = std::pair{step.loop, number++};
      auto& [operation, parameters] =
          latest.try_emplace(place, action.call->operation, std::nullopt).first->second;
      const timeline::Detail* detail = detail_of(baseline.timeline, action);
      const bool has_other_bytes =
          detail != nullptr && parameters && *parameters != detail->parameters;
      if (operation != action.call->operation || has_other_bytes) changing.insert(place);
      if (detail != nullptr) parameters = detail->parameters;
    }
  }
  return changing.size();
}

}  // namespace

std::vector<CallPlace> places_of(const Baseline& baseline, const std::vector<ActionId>& calls,
                                 double logged_steps) {
  // Only some calls have a site. The others of the same name are taken to be spread like those.
  std::map<std::string, double> all;
  std::map<std::string, double> looked_at;
  std::map<std::tuple<std::string, timeline::Site, std::string>, double> counts;
  for (const ActionId id : calls) {
    const Action& action = baseline.graph.actions[id];
    const std::string& api = action.operation->api;
    ++all[api];
    const timeline::Detail* detail = detail_of(baseline.timeline, action);
    if (detail == nullptr) continue;
    ++looked_at[api];
    const timeline::Site& site = baseline.timeline.sites[detail->site];
    const bool is_named = !site.empty() && !site.back().function.empty();
    timeline::Site own = is_named ? timeline::Site{site.back()} : timeline::Site{};
    if (is_named) own.back().offset = 0;  // Two calls on one line are one place to the user.
    ++counts[{api, own, detail->range}];
  }
  for (const auto& [api, count] : all) {
    if (!looked_at.contains(api)) counts[{api, {}, ""}] = looked_at[api] = count;
  }
  std::vector<CallPlace> places;
  for (const auto& [key, count] : counts) {
    const auto& [api, site, range] = key;
    places.push_back({api, site, range, count / looked_at.at(api) * all.at(api) / logged_steps});
  }
  std::ranges::stable_sort(places, std::greater{}, &CallPlace::calls);
  while (!places.empty() && places.back().calls < least_share_of_a_place * places.front().calls)
    places.pop_back();
  return places;
}

std::vector<Obstacle> obstacles_to_capture(const Baseline& baseline, double logged_steps) {
  const DependencyGraph& graph = baseline.graph;
  std::map<ObstacleKind, std::vector<ActionId>> calls;
  std::set<Id> streams;
  bool uses_the_default_stream = false;
  for (const StepActions& step : graph.steps) {
    const std::size_t closing = step.first + closing_stalls(graph.actions_of(step));
    bool has_launched = false;
    for (ActionId id = step.first; id < step.end; ++id) {
      const Action& action = graph.actions[id];
      if (!action.is_on_the_lane) continue;
      const CallKind kind = action.kind();
      const bool is_inside = has_launched && id < closing;
      if (kind == CallKind::wait && is_inside) calls[ObstacleKind::inner_waits].push_back(id);
      if (kind == CallKind::copy && !can_be_captured(action))
        calls[ObstacleKind::fixed_copies].push_back(id);
      if (kind == CallKind::allocate || kind == CallKind::free)
        calls[ObstacleKind::allocations].push_back(id);
      if (kind == CallKind::graph) calls[ObstacleKind::graph_launches].push_back(id);
      if (kind != CallKind::launch) continue;
      has_launched = true;
      streams.insert(action.call->stream);
      uses_the_default_stream |= baseline.timeline.streams[action.call->stream].is_legacy;
    }
  }
  std::vector<Obstacle> obstacles;
  for (const auto& [kind, own] : calls) {
    if (static_cast<double>(own.size()) >=
        least_share_of_steps * static_cast<double>(graph.steps.size()))
      obstacles.push_back({kind, own.size(), places_of(baseline, own, logged_steps)});
  }
  if (const std::size_t changing = changing_kernels(baseline); changing > 0)
    obstacles.push_back({ObstacleKind::changing_parameters, changing});
  if (streams.size() > 1) obstacles.push_back({ObstacleKind::several_streams, streams.size()});
  if (uses_the_default_stream) obstacles.push_back({ObstacleKind::default_stream});
  return obstacles;
}

}  // namespace launchbench::advise

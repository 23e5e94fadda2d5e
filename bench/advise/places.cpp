#include "advise/places.hpp"

namespace launchbench::advise {
namespace {

// Of the commonest place's calls.
constexpr double least_share_of_a_place = 0.005;
// Of the longest one's time. They are known only from samples.
constexpr double least_share_of_a_fetch = 0.1;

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
    const timeline::Frame line = line_of(baseline.timeline.sites[detail->site]);
    const timeline::Site own = line.function.empty() ? timeline::Site{} : timeline::Site{line};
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

std::vector<CallPlace> places_of_fetches(const DependencyGraph& graph) {
  std::map<Id, double> by_name;
  for (const Action& action : graph.actions) {
    if (action.fetching_ns > 0) by_name[action.fetching_name] += action.fetching_ns;
  }
  std::vector<std::pair<Id, double>> ranked{by_name.begin(), by_name.end()};
  std::ranges::stable_sort(ranked, std::greater{}, [](const auto& each) { return each.second; });
  std::vector<CallPlace> places;
  for (const auto& [name, ns] : ranked) {
    if (ns < least_share_of_a_fetch * ranked.front().second) break;
    places.push_back({.api = "JAX's wait", .site = {graph.gap_lines[name]}, .calls = 1});
  }
  return places;
}

}  // namespace launchbench::advise

#include "advise/origins.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/text.hpp"

namespace launchbench::advise {
namespace {

using timeline::Timeline;

// PyTorch launches a backward pass from a thread that runs no Python. Meanwhile the user's thread
// waits in the line that asked for it. So such a call gets the line of the nearest such sample.
void give_backward_passes_their_lines(const Baseline& baseline, std::vector<Origin>& origins) {
  const Timeline& timeline = baseline.timeline;
  std::vector<const timeline::HostSample*> waiting;
  for (const timeline::HostSample& sample : timeline.samples) {
    const timeline::Site& site = timeline.sites[sample.site];
    if (site.size() > 1 && contains(site.front().file, "/torch/autograd/"))
      waiting.push_back(&sample);
  }
  for (std::size_t id = 0; id < origins.size() && !waiting.empty(); ++id) {
    const timeline::Call& call = *baseline.graph.actions[id].call;
    if (!line_of(timeline.sites[origins[id].site]).function.empty()) continue;
    auto nearest =
        std::ranges::lower_bound(waiting, call.start_ns, {}, &timeline::HostSample::at_ns);
    const bool is_earlier_nearer =
        nearest == waiting.end() ||
        (nearest != waiting.begin() &&
         call.start_ns - nearest[-1]->at_ns < nearest[0]->at_ns - call.start_ns);
    if (is_earlier_nearer) --nearest;
    const bool is_autograds =
        baseline.graph.actions[id].is_on_the_lane && (*nearest)->thread != call.thread;
    if (is_autograds) origins[id].site = (*nearest)->site;
  }
}

}  // namespace

timeline::Frame line_of(const timeline::Site& site) {
  if (site.empty() || site.back().function.empty()) return {};
  timeline::Frame line = site.back();
  line.offset = 0;  // Two calls on one line are one place to the user.
  return line;
}

std::vector<Origin> origins_of(const Baseline& baseline) {
  const DependencyGraph& graph = baseline.graph;
  // A call's place is how many of its family came before it in its step. Other calls may come and
  // go.
  using Place = std::tuple<const steps::Loop*, Id, std::size_t>;
  std::vector<std::optional<Place>> places(graph.actions.size());
  for (const StepActions& step : graph.steps) {
    std::map<Id, std::size_t> so_far;
    for (ActionId id = step.first; id < step.end; ++id) {
      const Id family = graph.actions[id].operation->family;
      places[id] = {step.loop, family, so_far[family]++};
    }
  }

  std::vector<Origin> origins(graph.actions.size());
  std::vector<bool> was_looked_at(graph.actions.size());
  std::map<Place, Origin> by_place;
  std::map<Id, std::set<Id>> sites_by_family;
  for (std::size_t id = 0; id < origins.size(); ++id) {
    const timeline::Detail* const detail = detail_of(baseline.timeline, graph.actions[id]);
    if (detail == nullptr) continue;
    was_looked_at[id] = true;
    origins[id] = {detail->site, detail->framework_operator};
    if (const auto& place = places[id]) by_place[*place] = origins[id];
    sites_by_family[graph.actions[id].operation->family].insert(detail->site);
  }
  // A trace has looked at every call.
  if (baseline.timeline.profiler) return origins;

  for (std::size_t id = 0; id < origins.size(); ++id) {
    if (was_looked_at[id]) continue;
    const auto& place = places[id];
    const Id family = graph.actions[id].operation->family;
    if (const auto known = place ? by_place.find(*place) : by_place.end();
        known != by_place.end()) {
      origins[id] = known->second;
    } else if (sites_by_family[family].size() == 1) {
      origins[id].site = *sites_by_family[family].begin();
    }
  }
  give_backward_passes_their_lines(baseline, origins);
  return origins;
}

}  // namespace launchbench::advise

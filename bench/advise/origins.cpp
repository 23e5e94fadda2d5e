#include "advise/origins.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "advise/launchers.hpp"
#include "core/text.hpp"
#include "timeline/call_context.hpp"
#include "timeline/reading.hpp"

namespace launchbench::advise {
namespace {

using timeline::Frame;
using timeline::Timeline;

// A call's place in its loop's steps: its operation or its family, and how many of that came
// before it. Other calls may come and go.
using Place = std::tuple<const steps::Loop*, Id, std::size_t>;

Origin as_recorded(const timeline::Detail& detail) {
  return {detail.site, detail.framework_operator, detail.shapes, detail.is_backward};
}

// One for each of the timeline's details. A look may begin after a backward kernel's forward, and
// then gives nothing for it.
using DetailOrigins = std::vector<std::optional<Origin>>;

DetailOrigins origins_of_details(const Timeline& timeline) {
  DetailOrigins origins;
  const auto thread_of = [&](const timeline::Detail& detail) {
    const auto call = timeline::call_at(timeline, detail.call_ns);
    return call ? timeline.calls[*call].thread : 0;
  };
  // The first with each number: operators that autograd does not record keep the one before.
  std::unordered_map<std::uint32_t, const timeline::Detail*> forwards;
  for (const timeline::Detail& detail : timeline.details) {
    Origin origin = as_recorded(detail);
    if (!detail.is_backward) forwards.try_emplace(detail.sequence, &detail);
    if (!detail.is_backward || detail.sequence == 0) {
      origins.emplace_back(origin);
      continue;
    }
    const auto forward = forwards.find(detail.sequence);
    if (forward == forwards.end()) {
      origins.emplace_back();
      continue;
    }
    // On autograd's own thread, a line of the user's is a backward that the user wrote.
    const Frame* const own = users_frame(timeline.sites[detail.site]);
    const bool is_the_users =
        own != nullptr && own->module.empty() && thread_of(detail) != thread_of(*forward->second);
    if (!is_the_users) origin.site = forward->second->site;
    origins.emplace_back(origin);
  }
  return origins;
}

// A loop that was never looked at may make the same row of calls as one that was, as evaluation
// and training do.
void fill_in_by_neighbours(const Baseline& baseline, const DetailOrigins& of_details,
                           std::size_t neighbours, std::vector<bool>& is_known,
                           std::vector<Origin>& origins) {
  const Timeline& timeline = baseline.timeline;
  const auto key_at = [&](std::size_t call) {
    std::uint64_t key = 0;
    const std::size_t end = std::min(timeline.calls.size(), call + neighbours + 1);
    for (std::size_t at = call - std::min(call, neighbours); at < end; ++at)
      key = timeline::mixed(key, timeline.operation_of(timeline.calls[at]).family + 1);
    return key;
  };
  std::unordered_map<std::uint64_t, std::pair<std::vector<const Origin*>, std::size_t>> seen;
  for (std::size_t i = 0; i < of_details.size(); ++i) {
    const auto call = timeline::call_at(timeline, timeline.details[i].call_ns);
    const std::optional<Origin>& origin = of_details[i];
    if (call && origin) seen[key_at(*call)].first.push_back(&*origin);
  }
  for (std::size_t id = 0; id < origins.size(); ++id) {
    if (is_known[id]) continue;
    const auto call = timeline::call_at(timeline, baseline.graph.actions[id].call->start_ns);
    const auto alike = call ? seen.find(key_at(*call)) : seen.end();
    if (alike == seen.end()) continue;
    auto& [candidates, turn] = alike->second;
    origins[id] = *candidates[turn++ % candidates.size()];
    is_known[id] = true;
  }
}

// One place can be several lines, as in the branches of an `if`. So the calls that were not looked
// at take turns at the origins of the nearest that were.
void fill_in_by_place(const DependencyGraph& graph, bool by_family,
                      const std::vector<bool>& was_looked_at, std::vector<bool>& is_known,
                      std::vector<Origin>& origins) {
  constexpr std::ptrdiff_t neighbours = 2;
  std::map<Place, std::vector<ActionId>> calls_by_place;
  for (const StepActions& step : graph.steps) {
    std::map<Id, std::size_t> so_far;
    for (ActionId id = step.first; id < step.end; ++id) {
      const Action& action = graph.actions[id];
      const Id kind = by_family ? action.operation->family : action.call->operation;
      calls_by_place[{step.loop, kind, so_far[kind]++}].push_back(id);
    }
  }
  for (const auto& [place, calls] : calls_by_place) {
    std::vector<ActionId> seen;
    std::ranges::copy_if(calls, std::back_inserter(seen),
                         [&](ActionId id) { return was_looked_at[id]; });
    if (seen.empty()) continue;
    std::ptrdiff_t turn = 0;
    for (const ActionId id : calls) {
      if (is_known[id]) continue;
      const std::ptrdiff_t next = std::ranges::lower_bound(seen, id) - seen.begin();
      const std::ptrdiff_t first = std::max<std::ptrdiff_t>(0, next - neighbours);
      const std::ptrdiff_t end = std::min(std::ssize(seen), next + neighbours);
      origins[id] = origins[seen.begin()[first + turn++ % (end - first)]];
      is_known[id] = true;
    }
  }
}

// PyTorch launches a backward pass from a thread that runs no Python. Meanwhile the user's thread
// waits in the line that asked for it. So a call whose forward is not known gets the line of the
// nearest such sample.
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
    if (!is_autograds) continue;
    origins[id].site = (*nearest)->site;
    origins[id].is_backward = true;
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
  const DetailOrigins of_details = origins_of_details(baseline.timeline);
  std::vector<Origin> origins(graph.actions.size());
  std::vector<bool> was_looked_at(graph.actions.size());
  std::map<Id, std::set<Id>> sites_by_family;
  for (std::size_t id = 0; id < origins.size(); ++id) {
    const timeline::Detail* const detail = detail_of(baseline.timeline, graph.actions[id]);
    if (detail == nullptr) continue;
    const auto& own = of_details.begin()[detail - baseline.timeline.details.data()];
    was_looked_at[id] = own.has_value();
    origins[id] = own.value_or(as_recorded(*detail));
    if (own) sites_by_family[graph.actions[id].operation->family].insert(origins[id].site);
  }
  // A trace has looked at every call.
  if (baseline.timeline.profiler) return origins;

  std::vector<bool> is_known = was_looked_at;
  for (const bool by_family : {false, true})
    fill_in_by_place(graph, by_family, was_looked_at, is_known, origins);
  for (const std::size_t neighbours : {4, 1})
    fill_in_by_neighbours(baseline, of_details, neighbours, is_known, origins);
  for (std::size_t id = 0; id < origins.size(); ++id) {
    if (is_known[id]) continue;
    const std::set<Id>& sites = sites_by_family[graph.actions[id].operation->family];
    if (sites.size() == 1) origins[id].site = *sites.begin();
  }
  give_backward_passes_their_lines(baseline, origins);
  return origins;
}

}  // namespace launchbench::advise

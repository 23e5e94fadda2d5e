#include "advise/line_table.hpp"

#include <ranges>

namespace launchbench::advise {
namespace {

struct Tally {
  LineUse use{};
  /// The time of each site and operator that the line leads to.
  std::map<std::pair<Id, Id>, double> beneath{};
};

LineUse finished(Tally tally, const timeline::Timeline& timeline) {
  if (tally.beneath.empty()) return tally.use;
  const auto costliest =
      std::ranges::max_element(tally.beneath, {}, [](const auto& each) { return each.second; });
  const auto [site, framework_operator] = costliest->first;
  const timeline::Site& frames = timeline.sites[site];
  if (frames.size() > 1 && !tally.use.line.function.empty())
    tally.use.in_the_library = frames.front();
  if (framework_operator != 0) tally.use.framework_operator = timeline.labels[framework_operator];
  return tally.use;
}

}  // namespace

std::vector<LineUse> lines_in_a_step(const Baseline& baseline, const std::vector<Origin>& origins,
                                     double logged_steps, double time_scale) {
  const DependencyGraph& graph = baseline.graph;
  std::map<timeline::Frame, Tally> by_line;
  // Frames compare slowly, and a loop has many calls.
  std::vector<Tally*> by_site(baseline.timeline.sites.size());
  std::vector<double> own_work_ns(graph.gap_names.size());
  std::vector<double> fetching_ns(graph.gap_names.size());
  for (std::size_t id = 0; id < origins.size(); ++id) {
    const Action& action = graph.actions[id];
    const Origin& origin = origins[id];
    Tally*& tally = by_site[origin.site];
    if (tally == nullptr) {
      const timeline::Frame line = line_of(baseline.timeline.sites[origin.site]);
      tally = &by_line[line];
      tally->use.line = line;
    }
    const double share = action.weight / logged_steps;
    const double gpu_ns = share * time_scale * action.work_ns;
    tally->use.gpu_ns += gpu_ns;
    if (action.kind() == CallKind::launch || action.kind() == CallKind::graph)
      tally->use.launches += share;
    tally->beneath[{origin.site, origin.framework_operator}] += gpu_ns + share * action.call_ns;
    if (!action.is_on_the_lane) continue;

    const auto in_the_call_ns = static_cast<double>(action.call->end_ns - action.call->start_ns);
    // A launch that finds the queue full waits as well.
    const double own_ns = std::min(action.call_ns, in_the_call_ns);
    // A framework's own thread runs no Python, but the user's thread waits for it in some line.
    const bool has_a_line = !tally->use.line.function.empty();
    double& host_ns = has_a_line ? tally->use.host_ns : own_work_ns[action.dispatch_name];
    host_ns += share * (action.dispatch_ns - action.fetching_ns + own_ns);
    fetching_ns[action.fetching_name] += share * action.fetching_ns;
    tally->use.waiting_ns += share * (in_the_call_ns - own_ns);
    const double other_ns = share * (action.gap_ns - action.dispatch_ns - action.profiler_ns);
    graph.for_each_gap_name(action,
                            [&](Id name, double part) { own_work_ns[name] += part * other_ns; });
  }
  for (std::size_t name = 0; name < own_work_ns.size(); ++name) {
    LineUse& use = by_line[graph.gap_lines[name]].use;
    use.host_ns += own_work_ns[name];
    use.waiting_ns += fetching_ns[name];
  }

  std::vector<LineUse> lines;
  for (auto& [line, tally] : by_line) {
    tally.use.line = line;
    lines.push_back(finished(std::move(tally), baseline.timeline));
  }
  const auto is_unknown = [](const LineUse& use) { return use.line.function.empty(); };
  if (std::ranges::all_of(lines, is_unknown)) return {};
  std::ranges::stable_sort(lines, std::greater{},
                           [](const LineUse& use) { return std::max(use.gpu_ns, use.host_ns); });
  return lines;
}

}  // namespace launchbench::advise

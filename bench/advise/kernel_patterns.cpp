#include "advise/kernel_patterns.hpp"

#include "advise/kernel_kinds.hpp"

namespace launchbench::advise {
namespace {

constexpr double least_share = 0.05;
constexpr std::size_t most_lines = 3;

std::map<PatternKind, std::vector<ActionId>> launches_by_pattern(const Baseline& baseline) {
  std::map<PatternKind, std::vector<ActionId>> launches;
  const std::vector<KernelKind> kinds = kinds_in(baseline.timeline);
  for (ActionId id = 0; id < baseline.graph.actions.size(); ++id) {
    const KernelKind kind = kinds[baseline.graph.actions[id].call->operation];
    if (kind == KernelKind::float32_product || kind == KernelKind::float32_convolution)
      launches[PatternKind::float32_products].push_back(id);
    if (kind == KernelKind::layout_conversion)
      launches[PatternKind::layout_conversions].push_back(id);
  }
  for (const Chain& chain : chains_in(baseline))
    std::ranges::copy(chain, std::back_inserter(launches[PatternKind::elementwise_chains]));
  return launches;
}

}  // namespace

KernelWork work_of(const std::vector<ActionId>& launches, const Baseline& baseline,
                   const std::vector<Origin>& origins, double logged_steps,
                   const std::map<Id, double>& shares_of_graphs) {
  KernelWork work;
  std::map<Id, double> by_site;
  for (const ActionId id : launches) {
    const Action& action = baseline.graph.actions[id];
    const double share = action.weight / logged_steps;
    const auto part = shares_of_graphs.find(action.call->operation);
    const double ns = action.work_ns * (part != shares_of_graphs.end() ? part->second : 1);
    work.launches += share;
    work.ns += share * ns;
    by_site[origins[id].site] += share * ns;
  }
  std::map<timeline::Frame, double> by_line;
  for (const auto& [site, ns] : by_site) by_line[line_of(baseline.timeline.sites[site])] += ns;
  by_line.erase(timeline::Frame{});
  for (const auto& [line, ns] : by_line) work.lines.push_back(line);
  std::ranges::stable_sort(work.lines, std::greater{},
                           [&](const auto& line) { return by_line.at(line); });
  work.lines.resize(std::min(work.lines.size(), most_lines));
  return work;
}

std::vector<KernelPattern> kernel_patterns(const Baseline& baseline, const Findings& findings,
                                           double logged_steps) {
  std::vector<KernelPattern> found;
  for (const auto& [kind, launches] : launches_by_pattern(baseline)) {
    const KernelWork work = work_of(launches, baseline, findings.origins, logged_steps);
    const bool is_advised =
        std::ranges::any_of(findings.advice, [&, own = kind](const Advice& each) {
          return (own == PatternKind::float32_products && each.kind == ChangeKind::tf32) ||
                 (own == PatternKind::elementwise_chains && each.kind == ChangeKind::fusion);
        });
    if (!is_advised && work.ns >= least_share * findings.step_ns()) found.push_back({kind, work});
  }
  std::ranges::stable_sort(found, std::greater{}, [](const auto& each) { return each.work.ns; });
  return found;
}

}  // namespace launchbench::advise

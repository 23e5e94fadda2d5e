#include "advise/kernel_table.hpp"

#include "advise/gpu_times.hpp"

namespace launchbench::advise {
namespace {

constexpr std::size_t steps_before_a_capture = 3;
// Among launches that differ only by noise, the first is named, so that the command repeats.
constexpr double clearly_longer = 1.2;

// The keys, from that with the most time to that with the least.
std::vector<Id> costliest_first(const std::map<Id, double>& times_ns) {
  std::vector<Id> keys;
  keys.reserve(times_ns.size());
  for (const auto& [key, ns] : times_ns) keys.push_back(key);
  std::ranges::stable_sort(keys, std::greater{}, [&](Id key) { return times_ns.at(key); });
  return keys;
}

class KernelTable {
 public:
  KernelTable(const Baseline& baseline, const std::vector<Origin>& origins) : baseline_{baseline} {
    std::map<std::pair<Id, Id>, CallTotal> graphs;
    for (const Action& action : baseline.graph.actions) {
      if (action.kind() == CallKind::launch)
        add(action.call->operation, action.gpu, action.weight, action.weight * action.work_ns);
      if (action.kind() != CallKind::graph) continue;
      graphs[{action.call->operation, action.gpu}] +=
          {action.weight, action.weight * action.work_ns};
    }
    for (const auto& [key, total] : graphs) add_graph(key.first, key.second, total);
    add_origins(origins);
    // Where watching began late, the launches before it were not counted.
    if (!baseline.timeline.profiler && !baseline.timeline.is_delayed) choose_launches_to_capture();
  }

  std::vector<KernelUse> in_a_step(double steps, double time_scale) && {
    std::vector<KernelUse> ranked;
    for (auto& [key, use] : uses_) {
      use.launches /= steps;
      if (use.ns) use.ns = *use.ns * time_scale / steps;
      ranked.push_back(use);
    }
    std::ranges::stable_sort(ranked, std::greater{}, &KernelUse::ns);
    return ranked;
  }

 private:
  // A kernel is the same whichever call or graph launched it.
  KernelUse& use_of(const Operation& operation, Id gpu) {
    const auto key = std::tuple{gpu, operation.kernel, operation.shape.grid, operation.shape.block,
                                operation.nodes};
    return uses_.try_emplace(key, KernelUse{&operation, gpu}).first->second;
  }

  KernelUse& add(Id id, Id gpu, double launches, std::optional<double> ns) {
    auto [known, is_new] = by_id_.try_emplace({id, gpu});
    if (is_new) known->second = &use_of(baseline_.timeline.operations[id], gpu);
    KernelUse& use = *known->second;
    use.launches += launches;
    if (ns) use.ns = use.ns.value_or(0) + *ns;
    return use;
  }

  void add_graph(Id id, Id gpu, const CallTotal& total) {
    const auto& operations = baseline_.timeline.operations;
    const Operation& graph = operations[id];
    std::vector<double> shares =
        node_shares(baseline_.timeline, id, total.ns / total.count, baseline_.costs);
    if (graph.nodes.size() == 1 && graph.conditional_nodes.empty()) shares = {1};
    if (shares.empty()) add(id, gpu, total.count, total.ns);
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
      if (operations[graph.nodes[i]].kind != CallKind::launch) continue;
      add(graph.nodes[i], gpu, total.count,
          shares.empty() ? std::nullopt : std::optional{shares[i] * total.ns});
    }
    for (const Id node : graph.conditional_nodes) {
      if (operations[node].kind == CallKind::launch)
        add(node, gpu, total.count, std::nullopt).is_conditional = true;
    }
  }

  void add_origins(const std::vector<Origin>& origins) {
    std::map<KernelUse*, std::map<Id, double>> by_site;
    std::map<KernelUse*, std::map<Id, double>> by_operator;
    for (std::size_t id = 0; id < origins.size(); ++id) {
      const Action& action = baseline_.graph.actions[id];
      if (action.kind() != CallKind::launch) continue;
      KernelUse* const use = by_id_.at({action.call->operation, action.gpu});
      by_site[use][origins[id].site] += action.work_ns;
      by_operator[use][origins[id].framework_operator] += action.work_ns;
    }
    for (const auto& [use, times_ns] : by_site) use->sites = costliest_first(times_ns);
    for (const auto& [use, times_ns] : by_operator)
      use->framework_operator = costliest_first(times_ns).front();
  }

  // Each kernel's longest launch in an early step, counted from the program's first.
  void choose_launches_to_capture() {
    const DependencyGraph& graph = baseline_.graph;
    const ActionId first =
        graph.steps.empty()
            ? 0
            : graph.steps[std::min(steps_before_a_capture, graph.steps.size() - 1)].first;
    const std::size_t length = graph.steps.empty()
                                   ? graph.actions.size()
                                   : graph.steps.front().end - graph.steps.front().first;
    std::map<const KernelUse*, const Action*> chosen;
    for (const Action& action : std::span{graph.actions}.subspan(first)) {
      if (action.kind() != CallKind::launch || action.operation->kernel.empty()) continue;
      const Action*& best = chosen[by_id_.at({action.call->operation, action.gpu})];
      const bool is_early = static_cast<std::size_t>(&action - &graph.actions[first]) < length;
      if (best == nullptr || (is_early && action.work_ns > clearly_longer * best->work_ns))
        best = &action;
    }
    std::map<const timeline::Call*, KernelUse*> wanted;
    for (auto& [key, use] : uses_) {
      if (chosen.contains(&use)) wanted[chosen.at(&use)->call] = &use;
    }
    count_launches_before(std::move(wanted));
  }

  // Those that were logged, and those that were only counted.
  void count_launches_before(std::map<const timeline::Call*, KernelUse*> wanted) const {
    const timeline::Timeline& timeline = baseline_.timeline;
    std::map<std::string_view, std::size_t> launched;
    auto tick = timeline.ticks.begin();
    for (auto call = timeline.calls.begin(); !wanted.empty(); ++call) {
      for (; tick != timeline.ticks.end() && tick->start_ns < call->start_ns; ++tick) {
        if (tick->is_logged) continue;
        for (const timeline::Tally& tally : tick->tallies)
          launched[timeline.operations[tally.family].kernel] += tally.calls;
      }
      const std::size_t before = launched[timeline.operation_of(*call).kernel]++;
      if (wanted.begin()->first == &*call)
        wanted.extract(wanted.begin()).mapped()->launches_before = before;
    }
  }

  const Baseline& baseline_;
  std::map<std::tuple<Id, std::string, Shape, Shape, std::vector<Id>>, KernelUse> uses_;
  std::map<std::pair<Id, Id>, KernelUse*> by_id_;
};

}  // namespace

std::vector<KernelUse> kernels_in_a_step(const Baseline& baseline,
                                         const std::vector<Origin>& origins, double logged_steps,
                                         double time_scale) {
  return KernelTable{baseline, origins}.in_a_step(logged_steps, time_scale);
}

}  // namespace launchbench::advise

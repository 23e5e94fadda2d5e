#include "advise/faster_kernels.hpp"

#include <algorithm>

#include "advise/autocast.hpp"
#include "advise/gpu_times.hpp"

namespace launchbench::advise {
namespace {

// Float32 attention against flash attention in half precision, set by whole models on an H200.
constexpr double attention_speedup = 6.5;
// Autocast converts each product's input, weights and bias, with a kernel for each.
constexpr double casts_for_a_product = 3;
// What one costs the host with its dispatch, in bare launches.
constexpr double launches_for_a_cast = 3;
// Of a product's time, on the GPU. The weights are the smaller factor in a GPU-bound model.
constexpr double share_of_all_casts = 0.1;
constexpr double share_of_the_weights_cast = 0.03;
// PyTorch's kernels for broadcasts, pools and norms are held up by their index arithmetic.
constexpr double slowness_beside_a_plain_pass = 1.5;
constexpr double least_share_in_float32 = 0.1;

// The published rates hold only for the GPUs that they were measured on.
const ProductRates* rates_for(const Baseline& baseline) {
  const std::optional<ProductRates>& rates = baseline.costs.products;
  const bool are_its_own =
      !baseline.costs.are_published() || has_a_published_gpu(baseline.timeline);
  return rates && are_its_own ? &*rates : nullptr;
}

// Autocast turns these operators off, and what runs in their place cannot be foreseen.
bool has_a_fused_transformer(const timeline::Timeline& timeline) {
  return std::ranges::any_of(timeline.labels, [](const std::string& label) {
    return label == "aten::_native_multi_head_attention" ||
           label == "aten::_transformer_encoder_layer_fwd";
  });
}

// For each graph whose nodes were timed: each node's operation, and its share of the graph's time.
// Branches that overlap make those add up to more than 1.
using NodeShares = std::map<Id, std::vector<std::pair<Id, double>>>;

NodeShares node_shares_in(const Baseline& baseline) {
  NodeShares all;
  for (const Action& action : baseline.graph.actions) {
    const Id graph = action.call->operation;
    if (action.kind() != CallKind::graph || all.contains(graph)) continue;
    const auto times = node_times(baseline.timeline, graph, action.work_ns, baseline.costs);
    auto& nodes = all[graph];
    for (std::size_t i = 0; i < times.size(); ++i)
      nodes.emplace_back(action.operation->nodes[i], times[i] / std::max(1.0, action.work_ns));
  }
  return all;
}

// A kernel's time after a change, from its operation and its time now. Nothing if that stays.
using Retime = std::function<std::optional<double>(Id, double)>;

// `edit` changes the launches, and `retime` the kernels within graphs.
std::optional<Change> edit_kernels(const Baseline& baseline, ChangeKind kind, const Retime& retime,
                                   const std::function<bool(Action&)>& edit) {
  const NodeShares graphs = node_shares_in(baseline);
  std::map<Id, double> changed_shares;
  auto change = edit_each(baseline, kind, [&](Action& action) {
    if (action.kind() != CallKind::graph) return edit(action);
    const double whole_ns = action.work_ns;
    double all_ns = 0;
    double changed_ns = 0;
    double saved_ns = 0;
    for (const auto& [node, share] : graphs.at(action.call->operation)) {
      const double now_ns = share * whole_ns;
      all_ns += now_ns;
      const auto after_ns = retime(node, now_ns);
      if (!after_ns) continue;
      changed_ns += now_ns;
      saved_ns += now_ns - *after_ns;
    }
    if (changed_ns == 0) return false;
    // The edges are not known, so whatever overlaps now may be what gets shorter.
    const double in_a_row_ns = std::max(all_ns, whole_ns);
    action.work_ns = std::min(whole_ns, in_a_row_ns - saved_ns);
    changed_shares[action.call->operation] = changed_ns / in_a_row_ns;
    return true;
  });
  if (change) change->shares_of_graphs = std::move(changed_shares);
  return change;
}

// A program in half precision keeps a few small products in float32.
bool computes_in_float32(const Baseline& baseline, const std::vector<KernelKind>& kinds) {
  const auto is_wide = [&](Id operation) {
    return is_a_wide_product(kinds[operation]) || kinds[operation] == KernelKind::float32_attention;
  };
  const NodeShares graphs = node_shares_in(baseline);
  double all_ns = 0;
  double wide_ns = 0;
  for (const Action& action : baseline.graph.actions) {
    const double ns = action.weight * action.work_ns;
    all_ns += ns;
    if (is_wide(action.call->operation)) wide_ns += ns;
    if (action.kind() != CallKind::graph) continue;
    for (const auto& [node, share] : graphs.at(action.call->operation))
      wide_ns += is_wide(node) ? share * ns : 0;
  }
  return wide_ns > least_share_in_float32 * all_ns;
}

// Without casts. Other kernels are bound by their instructions, or stay in float32.
std::optional<double> in_half_precision(KernelKind kind, double ns, const ProductRates& rates,
                                        const Costs& costs) {
  if (kind == KernelKind::streaming || kind == KernelKind::float32_attention) {
    const double speedup = kind == KernelKind::streaming ? 2 : attention_speedup;
    return std::max(ns / speedup, std::min(ns, costs.least_kernel));
  }
  if (!is_a_wide_product(kind)) return std::nullopt;
  const Precision now = kind == KernelKind::tf32_product ? Precision::tf32 : Precision::float32;
  return rates.time_after(now, Precision::half, ns);
}

}  // namespace

bool has_wide_products(const timeline::Timeline& timeline) {
  return std::ranges::any_of(timeline.operations, is_a_wide_product, kind_of);
}

std::optional<Change> use_tf32(const Baseline& baseline, Framework framework) {
  const ProductRates* const rates = rates_for(baseline);
  if (rates == nullptr) return std::nullopt;
  const std::vector<KernelKind> kinds = kinds_in(baseline.timeline);
  const auto retime = [&](Id operation, double ns) -> std::optional<double> {
    const KernelKind kind = kinds[operation];
    // PyTorch allows it in convolutions already, so cuDNN had a reason not to use it.
    const bool is_a_convolution =
        kind == KernelKind::float32_convolution && framework != Framework::pytorch;
    if (kind != KernelKind::float32_product && !is_a_convolution) return std::nullopt;
    return rates->time_after(Precision::float32, Precision::tf32, ns);
  };
  return edit_kernels(baseline, ChangeKind::tf32, retime, [&](Action& action) {
    const auto ns = retime(action.call->operation, action.work_ns);
    action.work_ns = ns.value_or(action.work_ns);
    return ns.has_value();
  });
}

std::optional<Change> use_half_precision(const Baseline& baseline, Framework framework) {
  const ProductRates* const rates = rates_for(baseline);
  if (rates == nullptr || has_a_fused_transformer(baseline.timeline)) return std::nullopt;
  std::vector<KernelKind> kinds = kinds_in(baseline.timeline);
  if (!computes_in_float32(baseline, kinds)) return std::nullopt;
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    if (kinds[i] == KernelKind::streaming && !streams_float32(baseline.timeline.operations[i]))
      kinds[i] = KernelKind::other;
  }
  const auto needs_casts = [&](Id operation) {
    return framework == Framework::pytorch && is_a_wide_product(kinds[operation]);
  };
  // A graph's arrays are not seen, so each of its products gets the usual casts.
  const auto retime = [&](Id operation, double ns) -> std::optional<double> {
    const Operation& kernel = baseline.timeline.operations[operation];
    if (framework == Framework::pytorch && is_always_in_float32(kernel)) return std::nullopt;
    auto after_ns = in_half_precision(kinds[operation], ns, *rates, baseline.costs);
    if (after_ns && needs_casts(operation)) *after_ns *= 1 + share_of_all_casts;
    return after_ns;
  };
  AutocastEffects effects;
  if (framework == Framework::pytorch) effects = effects_of_autocast(baseline, kinds);
  return edit_kernels(baseline, ChangeKind::half_precision, retime, [&](Action& action) {
    const Id operation = action.call->operation;
    const AutocastEffect& effect = effects[action.call];
    if (effect.stays_in_float32) {
      action.work_ns += effect.cast_ns.value_or(0);
      return effect.cast_ns > 0;
    }
    const auto ns = in_half_precision(kinds[operation], action.work_ns, *rates, baseline.costs);
    if (!ns) return false;
    action.work_ns = *ns;
    if (needs_casts(operation)) {
      action.work_ns += effect.cast_ns ? *effect.cast_ns + share_of_the_weights_cast * *ns
                                       : share_of_all_casts * *ns;
      action.call_ns += casts_for_a_product * launches_for_a_cast * baseline.costs.stream_launch;
    }
    return true;
  });
}

std::optional<Change> fuse_chains(const Baseline& baseline, Framework framework) {
  const std::vector<Chain> chains = chains_in(baseline);
  if (chains.empty()) return std::nullopt;
  Change change{ChangeKind::fusion, baseline.graph};
  const std::vector<KernelKind> kinds = kinds_in(baseline.timeline);
  // In training, the fused kernel must also store what the backward pass needs.
  const bool trains =
      std::ranges::any_of(baseline.timeline.details, &timeline::Detail::is_backward);
  const auto pass_ns = [&](ActionId id) {
    const Action& action = baseline.graph.actions[id];
    const bool is_plain = kinds[action.call->operation] == KernelKind::streaming;
    return action.work_ns / (is_plain || trains ? 1 : slowness_beside_a_plain_pass);
  };
  for (const Chain& chain : chains) {
    // One kernel still reads the chain's input and writes its result, as the longest does now.
    const ActionId kept = std::ranges::max(chain, {}, pass_ns);
    change.graph.actions[kept].work_ns = pass_ns(kept);
    for (const ActionId id : chain) {
      if (id != kept) remove(change.graph.actions[id]);
      change.touched.push_back(id);
    }
  }
  // torch.compile also keeps images in the layout that cuDNN wants.
  for (ActionId id = 0; id < change.graph.actions.size() && framework == Framework::pytorch; ++id) {
    Action& action = change.graph.actions[id];
    if (kinds[action.call->operation] != KernelKind::layout_conversion) continue;
    remove(action);
    change.touched.push_back(id);
  }
  return change;
}

}  // namespace launchbench::advise

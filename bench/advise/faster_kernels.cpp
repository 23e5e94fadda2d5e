#include "advise/faster_kernels.hpp"

#include <algorithm>

#include "advise/autocast.hpp"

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

// A program in half precision keeps a few small products in float32.
bool computes_in_float32(const Baseline& baseline, const std::vector<KernelKind>& kinds) {
  double all_ns = 0;
  double wide_ns = 0;
  for (const Action& action : baseline.graph.actions) {
    const KernelKind kind = kinds[action.call->operation];
    all_ns += action.weight * action.work_ns;
    if (is_a_wide_product(kind) || kind == KernelKind::float32_attention)
      wide_ns += action.weight * action.work_ns;
  }
  return wide_ns > least_share_in_float32 * all_ns;
}

}  // namespace

bool has_wide_products(const timeline::Timeline& timeline) {
  return std::ranges::any_of(timeline.operations, is_a_wide_product, kind_of);
}

std::optional<Change> use_tf32(const Baseline& baseline, Framework framework) {
  const ProductRates* const rates = rates_for(baseline);
  if (rates == nullptr) return std::nullopt;
  const std::vector<KernelKind> kinds = kinds_in(baseline.timeline);
  return edit_each(baseline, ChangeKind::tf32, [&](Action& action) {
    const KernelKind kind = kinds[action.call->operation];
    // PyTorch allows it in convolutions already, so cuDNN had a reason not to use it.
    const bool is_a_convolution =
        kind == KernelKind::float32_convolution && framework != Framework::pytorch;
    if (kind != KernelKind::float32_product && !is_a_convolution) return false;
    action.work_ns = rates->time_after(Precision::float32, Precision::tf32, action.work_ns);
    return true;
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
  AutocastEffects effects;
  if (framework == Framework::pytorch) effects = effects_of_autocast(baseline, kinds);
  return edit_each(baseline, ChangeKind::half_precision, [&](Action& action) {
    const KernelKind kind = kinds[action.call->operation];
    const AutocastEffect& effect = effects[action.call];
    if (effect.stays_in_float32) {
      action.work_ns += effect.cast_ns.value_or(0);
      return effect.cast_ns > 0;
    }
    // Other kernels are bound by their instructions, or stay in float32.
    if (kind == KernelKind::streaming || kind == KernelKind::float32_attention) {
      const double speedup = kind == KernelKind::streaming ? 2 : attention_speedup;
      action.work_ns =
          std::max(action.work_ns / speedup, std::min(action.work_ns, baseline.costs.least_kernel));
      return true;
    }
    if (!is_a_wide_product(kind)) return false;
    const Precision now = kind == KernelKind::tf32_product ? Precision::tf32 : Precision::float32;
    action.work_ns = rates->time_after(now, Precision::half, action.work_ns);
    if (framework == Framework::pytorch) {
      action.work_ns += effect.cast_ns
                            ? *effect.cast_ns + share_of_the_weights_cast * action.work_ns
                            : share_of_all_casts * action.work_ns;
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

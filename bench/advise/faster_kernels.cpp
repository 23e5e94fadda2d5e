#include "advise/faster_kernels.hpp"

#include <algorithm>

#include "advise/kernel_kinds.hpp"

namespace launchbench::advise {
namespace {

bool is_a_wide_product(KernelKind kind) {
  return kind == KernelKind::float32_product || kind == KernelKind::float32_convolution ||
         kind == KernelKind::tf32_product;
}

}  // namespace

bool has_wide_products(const timeline::Timeline& timeline) {
  return std::ranges::any_of(timeline.operations, is_a_wide_product, kind_of);
}

std::optional<Change> use_tf32(const Baseline& baseline, Framework framework) {
  if (!baseline.costs.products) return std::nullopt;
  const std::vector<KernelKind> kinds = kinds_in(baseline.timeline);
  return edit_each(baseline, ChangeKind::tf32, [&](Action& action) {
    const KernelKind kind = kinds[action.call->operation];
    // PyTorch allows it in convolutions already, so cuDNN had a reason not to use it.
    const bool is_a_convolution =
        kind == KernelKind::float32_convolution && framework != Framework::pytorch;
    if (kind != KernelKind::float32_product && !is_a_convolution) return false;
    action.work_ns =
        baseline.costs.products->time_after(Precision::float32, Precision::tf32, action.work_ns);
    return true;
  });
}

std::optional<Change> use_half_precision(const Baseline& baseline) {
  if (!baseline.costs.products || !has_wide_products(baseline.timeline)) return std::nullopt;
  const ProductRates& rates = *baseline.costs.products;
  const std::vector<KernelKind> kinds = kinds_in(baseline.timeline);
  return edit_each(baseline, ChangeKind::half_precision, [&](Action& action) {
    const KernelKind kind = kinds[action.call->operation];
    if (!is_a_wide_product(kind)) return false;
    const Precision now = kind == KernelKind::tf32_product ? Precision::tf32 : Precision::float32;
    action.work_ns = rates.time_after(now, Precision::half, action.work_ns);
    return true;
  });
}

std::optional<Change> fuse_chains(const Baseline& baseline) {
  const std::vector<Chain> chains = chains_in(baseline);
  if (chains.empty()) return std::nullopt;
  Change change{ChangeKind::fusion, baseline.graph};
  for (const Chain& chain : chains) {
    // One kernel still reads the chain's input and writes its result, as the longest does now.
    const ActionId kept = std::ranges::max(
        chain, {}, [&](ActionId id) { return baseline.graph.actions[id].work_ns; });
    for (const ActionId id : chain) {
      if (id != kept) remove(change.graph.actions[id]);
      change.touched.push_back(id);
    }
  }
  return change;
}

}  // namespace launchbench::advise

// Under torch.autocast, products give half precision. Other operators give the widest type among
// their inputs, so a residual stream stays in float32 and is cast again for each product.
#pragma once

#include <unordered_map>

#include "advise/changes.hpp"
#include "advise/kernel_kinds.hpp"

namespace launchbench::advise {

struct AutocastEffect {
  bool stays_in_float32{false};
  /// Of its inputs, a product's weights aside. Nothing if that is not known.
  std::optional<double> cast_ns{};
};

using AutocastEffects = std::unordered_map<const timeline::Call*, AutocastEffect>;

/// It follows the arrays by their addresses, in the steps that were looked at
/// closely. An array whose source is not seen is taken to be in half precision.
AutocastEffects effects_of_autocast(const Baseline& baseline, const std::vector<KernelKind>& kinds);

}  // namespace launchbench::advise

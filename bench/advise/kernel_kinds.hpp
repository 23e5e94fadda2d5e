// What a library's kernel does, told by its name.
#pragma once

#include "advise/changes.hpp"

namespace launchbench::advise {

enum class KernelKind : std::uint8_t {
  other,
  float32_product,  ///< This and the next leave the tensor cores idle.
  float32_convolution,
  tf32_product,  ///< Or convolution.
  float32_attention,
  layout_conversion,
  streaming,  ///< Elementwise, at the memory's full rate.
  fusible,    ///< Any other elementwise kernel, reduction, normalisation or pooling.
};

KernelKind kind_of(const Operation& operation);
/// A product or a convolution whose data are float32.
bool is_a_wide_product(KernelKind kind);
/// For a kernel of the kind `streaming`.
bool streams_float32(const Operation& operation);
/// An elementwise operator that PyTorch lists as running in float32 under autocast.
bool is_always_in_float32(const Operation& operation);
/// One for each of the timeline's operations.
std::vector<KernelKind> kinds_in(const timeline::Timeline& timeline);

/// Kernels that follow one another in a stream, and that one kernel could replace.
using Chain = std::vector<ActionId>;
std::vector<Chain> chains_in(const Baseline& baseline);

}  // namespace launchbench::advise

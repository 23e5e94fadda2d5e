#include "advise/kernel_kinds.hpp"

#include <algorithm>

#include "base/kernel_name.hpp"
#include "core/text.hpp"

namespace launchbench::advise {
namespace {

constexpr std::size_t shortest_chain = 2;
// The time of a shorter kernel is mostly that of starting it, which is a graph's business.
constexpr double shortest_in_a_chain_ns = 4000;

bool has_any(const std::string& name, std::initializer_list<std::string_view> marks) {
  return std::ranges::any_of(marks, [&](std::string_view mark) { return contains(name, mark); });
}

// cuBLAS and cuDNN name the types, or start with an "s" for single precision.
KernelKind kind_of_a_product(const std::string& name) {
  // No switch of a library's reaches a user's own "sgemm".
  const bool is_a_librarys =
      has_any(name, {"xmma", "cutlass", "nvjet", "cudnn", "maxwell_", "volta_", "turing_",
                     "ampere_", "convolve_sgemm", "grad_engine<", "_alg0_engine<"});
  if (!is_a_librarys) return KernelKind::other;
  if (has_any(name, {"fp16", "bf16", "f16f16", "_f16", "hgemm", "wmma"})) return KernelKind::other;
  if (has_any(name, {"tf32", "tensorop_s1688", "nvjet_sm90_sss"})) return KernelKind::tf32_product;
  if (has_any(name, {"tensorop", "884", "1688", "16816"})) return KernelKind::other;
  if (has_any(name, {"scudnn", "dgrad_engine<float", "wgrad_alg0_engine<float"}))
    return KernelKind::float32_convolution;
  if (!has_any(name, {"sgemm", "f32f32_f32f32_f32"})) return KernelKind::other;
  return has_any(name, {"conv", "fprop", "dgrad", "wgrad"}) ? KernelKind::float32_convolution
                                                            : KernelKind::float32_product;
}

}  // namespace

KernelKind kind_of(const Operation& operation) {
  if (operation.kind != CallKind::launch) return KernelKind::other;
  const std::string name = name_without_parameters(operation.kernel);
  if (has_any(name, {"nchwToNhwc", "nhwcToNchw"})) return KernelKind::layout_conversion;
  if (has_any(name, {"fmha_cutlassF_f32", "fmha_cutlassB_f32"}))
    return KernelKind::float32_attention;
  // CuPy puts the types after the name of a ufunc, and not after that of a reduction.
  const bool is_a_ufunc = name.starts_with("cupy_") && contains(name, "__");
  if (is_a_ufunc || contains(name, "vectorized_elementwise_kernel")) return KernelKind::streaming;
  const bool is_pytorchs = name.starts_with("at::native::");
  if (has_any(name, {"elementwise_kernel", "softmax_warp_", "bn_fw_inf"}) ||
      (is_pytorchs &&
       has_any(name, {"CatArrayBatchedCopy", "reduce_kernel", "layer_norm", "SoftMax", "_pool"})))
    return KernelKind::fusible;
  return kind_of_a_product(name);
}

bool is_a_wide_product(KernelKind kind) {
  return kind == KernelKind::float32_product || kind == KernelKind::float32_convolution ||
         kind == KernelKind::tf32_product;
}

bool streams_float32(const Operation& operation) {
  const std::string name = name_without_parameters(operation.kernel);
  return contains(name, "float") && !has_any(name, {"Half", "BFloat16", "float16", "float64"});
}

bool is_always_in_float32(const Operation& operation) {
  return has_any(name_without_parameters(operation.kernel),
                 {"::pow_", "::exp_kernel", "::expm1_", "::log_kernel", "::log1p_", "::log2_",
                  "::log10_", "::rsqrt_", "::reciprocal_", "::softplus_", "::erfinv_"});
}

std::vector<KernelKind> kinds_in(const timeline::Timeline& timeline) {
  std::vector<KernelKind> kinds(timeline.operations.size());
  std::ranges::transform(timeline.operations, kinds.begin(), kind_of);
  return kinds;
}

std::vector<Chain> chains_in(const Baseline& baseline) {
  const std::vector<KernelKind> kinds = kinds_in(baseline.timeline);
  std::vector<Chain> chains(1);
  const auto end_chain = [&] {
    if (chains.back().size() >= shortest_chain) chains.emplace_back();
    chains.back().clear();
  };
  for (const StepActions& step : baseline.graph.steps) {
    for (ActionId id = step.first; id < step.end; ++id) {
      const Action& action = baseline.graph.actions[id];
      if (action.work_ns <= 0 && !action.blocks) continue;
      const KernelKind kind = kinds[action.call->operation];
      const Chain& so_far = chains.back();
      if (!so_far.empty() &&
          baseline.graph.actions[so_far.back()].call->stream != action.call->stream)
        end_chain();
      if (kind != KernelKind::streaming && kind != KernelKind::fusible) {
        end_chain();
      } else if (action.work_ns >= shortest_in_a_chain_ns) {
        chains.back().push_back(id);
      }
    }
    end_chain();
  }
  chains.pop_back();
  return chains;
}

}  // namespace launchbench::advise

#include "advise/framework.hpp"

#include <algorithm>
#include <array>

#include "core/text.hpp"

namespace launchbench::advise {
namespace {

struct Signs {
  Framework framework;
  std::string_view in_a_kernel;
  std::string_view in_a_library;
  std::string_view package;
};

// The others are often used inside a PyTorch program, which then owns the step.
constexpr auto all_signs = std::to_array<Signs>({
    {Framework::pytorch, "at::native", "libtorch", "-packages/torch/"},
    {Framework::pytorch, "2at6native", "libtorch", "-packages/torch/"},
    {Framework::jax, "loop_fusion", "xla", "-packages/jax/"},
    {Framework::cupy, "cupy_", "cupy", "-packages/cupy/"},
    {Framework::numba, "cudapy", "numba", "-packages/numba"},
});

// In the order of Framework.
constexpr auto all_means = std::to_array<Means>({
    {.graph = "cudaStreamBeginCapture and cudaGraphLaunch",
     .needs_of_a_graph = "",
     .pinned_memory = "cudaMallocHost with cudaMemcpyAsync",
     .one_copy = "one cudaMemcpyAsync of a packed buffer",
     .kept_memory = "buffers that are kept, or cudaMallocAsync with a pool that keeps its memory",
     .on_the_device = "a pointer to device memory",
     .fewer_waits = "stream order, or cudaStreamWaitEvent between streams",
     .streams = "a stream for each chain of work, and cudaStreamWaitEvent where one needs another",
     .tf32 = "cublasSetMathMode with CUBLAS_TF32_TENSOR_OP_MATH",
     .half_precision = "__nv_bfloat16 or __half data, and cublasGemmEx",
     .fusion = "one kernel for the whole chain"},
    {.graph = "torch.cuda.graph, or torch.compile(mode=\"reduce-overhead\")",
     .needs_of_a_graph = "each step's input is copied into the tensors that were captured",
     .pinned_memory = "pin_memory() with non_blocking=True",
     .one_copy = "torch.stack or torch.cat, and one .to()",
     .kept_memory = "tensors that are kept, and no empty_cache() in the loop",
     .on_the_device = "a tensor on the GPU",
     .fewer_waits =
         "tensors that stay on the GPU until you need them, and non_blocking=True in copies",
     .streams =
         "a torch.cuda.Stream for each chain of work, and wait_stream where one needs another",
     .tf32 = "torch.set_float32_matmul_precision(\"high\")",
     .half_precision = "torch.autocast(\"cuda\", torch.bfloat16) around the forward pass",
     .fusion = "torch.compile"},
    {.graph = "one jax.jit around the whole step, or jax.lax.scan over several",
     .needs_of_a_graph = "whatever reads a value in Python stays outside that function",
     .pinned_memory = "jax.device_put, a step ahead",
     .one_copy = "one array for them all, and one jax.device_put or device_get",
     .kept_memory = "JAX's default allocator, and donate_argnums",
     .on_the_device = "an array, with jax.lax.cond or while_loop to decide by it",
     .fewer_waits = "arrays that stay on the GPU until you need them, with no float() or "
                    "block_until_ready() before",
     .streams = "one jax.jit around those parts, so that XLA can order them",
     .tf32 = "jax.default_matmul_precision(\"tensorfloat32\")",
     .half_precision = "arrays of bfloat16",
     .fusion = "jax.jit"},
    {.graph = "a stream's begin_capture() and end_capture(), and the graph's launch()",
     .needs_of_a_graph =
         "each step updates the same arrays in place, since a replay runs no Python",
     .pinned_memory = "cupyx.empty_pinned, with set() and get() on a stream",
     .one_copy = "one packed array, and one set() or get()",
     .kept_memory = "arrays that are kept, or CuPy's memory pool",
     .on_the_device = "a CuPy array",
     .fewer_waits = "arrays that stay on the GPU until you need them, with no float(), get() or "
                    "synchronize() before",
     .streams = "a cupy.cuda.Stream for each chain of work, and wait_event where one needs another",
     .tf32 = "CUPY_TF32=1",
     .half_precision = "arrays of float16",
     .fusion = "cupy.fuse, or an ElementwiseKernel"},
    {.graph =
         "a capture by cuda.core or CuPy, on a stream that Numba takes as cuda.external_stream",
     .needs_of_a_graph =
         "each step updates the same arrays in place, since a replay runs no Python",
     .pinned_memory = "cuda.pinned_array, and copies that name a stream",
     .one_copy = "one packed array, and one cuda.to_device or copy_to_host",
     .kept_memory = "device arrays that are kept, and none of NumPy's as arguments",
     .on_the_device = "a device array",
     .fewer_waits = "device arrays, with no copy_to_host() or synchronize() until you need them",
     .streams = "a cuda.stream() for each chain of work, and an event where one needs another",
     .tf32 = "a library's TF32 products",
     .half_precision = "a library's half-precision products",
     .fusion = "one kernel for the whole chain"},
});

}  // namespace

Framework framework_of(const timeline::Timeline& timeline) {
  for (const Signs& signs : all_signs) {
    const auto shows_it = [&](const Operation& each) {
      return contains(each.kernel, signs.in_a_kernel) || contains(each.caller, signs.in_a_library);
    };
    // The samples also find a loader, which need not be of the framework that launches.
    const auto comes_from_it = [&](const timeline::Detail& each) {
      const timeline::Site& site = timeline.sites[each.site];
      return !site.empty() && contains(site.front().file, signs.package);
    };
    if (std::ranges::any_of(timeline.operations, shows_it) ||
        std::ranges::any_of(timeline.details, comes_from_it))
      return signs.framework;
  }
  return Framework::none;
}

const Means& means_of(Framework framework) {
  return all_means.at(static_cast<std::size_t>(framework));
}

}  // namespace launchbench::advise

#include <cub/device/device_reduce.cuh>

#include "kernels/cub_calls.hpp"

#if __has_include(<cub/device/device_transform.cuh>)
#include <cub/device/device_transform.cuh>
#define LB_HAS_CUB_TRANSFORM 1
#else
#define LB_HAS_CUB_TRANSFORM 0
#endif

namespace launchbench::kernels {

bool has_cub_transform() {
  return LB_HAS_CUB_TRANSFORM != 0;
}

cudaError_t add_with_cub([[maybe_unused]] const Add& add, [[maybe_unused]] cudaStream_t stream) {
#if LB_HAS_CUB_TRANSFORM
  return cub::DeviceTransform::Transform(cuda::std::make_tuple(add.left, add.right), add.sum,
                                         static_cast<std::int64_t>(add.count),
                                         cuda::std::plus<float>{}, stream);
#else
  return cudaErrorNotSupported;
#endif
}

cudaError_t sum_with_cub(void* scratch, std::size_t& scratch_bytes, const unsigned* values,
                         unsigned* sum, int count, cudaStream_t stream) {
  return cub::DeviceReduce::Sum(scratch, scratch_bytes, values, sum, count, stream);
}

}  // namespace launchbench::kernels

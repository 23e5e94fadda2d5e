#pragma once

#include "kernels/add.hpp"

namespace launchbench::kernels {

/// Whether this toolkit's CUB has DeviceTransform (CUDA 12.9 and later).
bool has_cub_transform();
cudaError_t add_with_cub(const Add& add, cudaStream_t stream);

/// cub::DeviceReduce::Sum. With null `scratch` it only sets `scratch_bytes`.
cudaError_t sum_with_cub(void* scratch, std::size_t& scratch_bytes, const unsigned* values,
                         unsigned* sum, int count, cudaStream_t stream);

}  // namespace launchbench::kernels

#include "kernels/add.hpp"

namespace launchbench::kernels {
namespace {

constexpr unsigned tuned_block = 1024;

unsigned blocks_for(std::size_t count, std::size_t per_block) {
  return static_cast<unsigned>((count + per_block - 1) / per_block);
}

}  // namespace

__global__ void add_plain_kernel(Add add) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < add.count) add.sum[i] = add.left[i] + add.right[i];
}

__global__ void __launch_bounds__(tuned_block) add_tuned_kernel(Add add) {
  const std::size_t quad = std::size_t{blockIdx.x} * tuned_block + threadIdx.x;
  if (4 * quad + 4 <= add.count) {
    const float4 left = reinterpret_cast<const float4*>(add.left)[quad];
    const float4 right = reinterpret_cast<const float4*>(add.right)[quad];
    reinterpret_cast<float4*>(add.sum)[quad] = {left.x + right.x, left.y + right.y,
                                                left.z + right.z, left.w + right.w};
  } else {
    for (std::size_t i = 4 * quad; i < add.count; ++i) add.sum[i] = add.left[i] + add.right[i];
  }
}

__global__ void add_runs_kernel(Add add, unsigned run) {
  const std::size_t first = std::size_t{blockIdx.x} * run;
#pragma unroll 1
  for (unsigned offset = threadIdx.x; offset < run; offset += blockDim.x) {
    const std::size_t i = first + offset;
    if (i < add.count) add.sum[i] = add.left[i] + add.right[i];
  }
}

__global__ void add_matrix_kernel(Add add, std::size_t width) {
  const std::size_t column = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const std::size_t row =
      (std::size_t{blockIdx.y} * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y;
  const std::size_t i = row * width + column;
  if (column < width && i < add.count) add.sum[i] = add.left[i] + add.right[i];
}

void add_plain(const Add& add, unsigned block, cudaStream_t stream) {
  add_plain_kernel<<<blocks_for(add.count, block), block, 0, stream>>>(add);
}

const void* add_plain_function() {
  return reinterpret_cast<const void*>(add_plain_kernel);
}

void add_tuned(const Add& add, cudaStream_t stream) {
  add_tuned_kernel<<<blocks_for(add.count, 4 * tuned_block), tuned_block, 0, stream>>>(add);
}

void add_in_runs(const Add& add, unsigned grid, unsigned block, cudaStream_t stream) {
  add_runs_kernel<<<grid, block, 0, stream>>>(add, blocks_for(add.count, grid));
}

void add_matrix(const Add& add, std::size_t width, dim3 block, cudaStream_t stream) {
  const dim3 grid{blocks_for(width, block.x), blocks_for(add.count / width, block.y * block.z)};
  add_matrix_kernel<<<grid, block, 0, stream>>>(add, width);
}

const void* add_matrix_function() {
  return reinterpret_cast<const void*>(add_matrix_kernel);
}

void add_on_host(const Add& add) {
  for (std::size_t i = 0; i < add.count; ++i) add.sum[i] = add.left[i] + add.right[i];
}

}  // namespace launchbench::kernels

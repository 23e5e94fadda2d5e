// sum[i] = left[i] + right[i], in several launch shapes.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

namespace launchbench::kernels {

struct Add {
  const float* left;
  const float* right;
  float* sum;
  std::size_t count;
};

/// One element a thread.
void add_plain(const Add& add, unsigned block, cudaStream_t stream);
const void* add_plain_function();
/// Four elements a thread, in 16-byte accesses. The arrays must be aligned to 16 bytes.
void add_tuned(const Add& add, cudaStream_t stream);
/// The grid's blocks take equal runs of elements, and a block's threads loop over its run.
void add_in_runs(const Add& add, unsigned grid, unsigned block, cudaStream_t stream);
/// Over a matrix `width` wide. A block's x runs along a row; y and z go down the rows.
void add_matrix(const Add& add, std::size_t width, dim3 block, cudaStream_t stream);
const void* add_matrix_function();

/// The same on the host.
void add_on_host(const Add& add);

}  // namespace launchbench::kernels

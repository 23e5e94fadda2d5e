// A templated kernel that stages its input through dynamic shared memory.
#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstddef>

namespace launchbench::kernels {

inline constexpr unsigned stage_threads = 256;

inline unsigned stage_blocks(std::size_t count) {
  return static_cast<unsigned>((count + stage_threads - 1) / stage_threads);
}

template <class T>
void stage(const T* input, T* output, std::size_t count, cudaStream_t stream);

/// The text of the kernel, for compiling at run time.
const char* stage_source();

/// What the kernel writes at `index`, given `input(i)`.
template <class T, class Input>
T stage_reference(const Input& input, std::size_t count, std::size_t index) {
  const std::size_t first = index / stage_threads * stage_threads;
  const std::size_t last = std::min(count, first + stage_threads) - 1;
  const T own = input(index);
  const T mirrored = input(last - (index - first));
  return static_cast<T>(own / 2 + mirrored / 3 + (own > mirrored));
}

}  // namespace launchbench::kernels

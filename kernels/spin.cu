#include "kernels/device_clock.cuh"
#include "kernels/spin.hpp"

namespace launchbench::kernels {
namespace {

__device__ void count_block(Count* count) {
  if (count != nullptr) atomicAdd(count, Count{1});
}

}  // namespace

__global__ void spin_kernel(std::uint64_t length_ns, Count* count) {
  count_block(count);
  spin_for(length_ns);
}

__global__ void dependent_spin_kernel(std::uint64_t length_ns, Count* count) {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
  cudaGridDependencySynchronize();
#endif
  count_block(count);
  spin_for(length_ns);
}

__global__ void signal_kernel(std::uint64_t length_ns, Count* count, volatile unsigned* flag,
                              unsigned value) {
  count_block(count);
  spin_for(length_ns);
  *flag = value;
}

void spin(std::uint64_t length_ns, Count* count, cudaStream_t stream) {
  spin_kernel<<<1, 1, 0, stream>>>(length_ns, count);
}

const void* spin_function() {
  return reinterpret_cast<const void*>(spin_kernel);
}

const void* dependent_spin_function() {
  return reinterpret_cast<const void*>(dependent_spin_kernel);
}

void spin_then_signal(std::uint64_t length_ns, Count* count, volatile unsigned* flag,
                      unsigned value, cudaStream_t stream) {
  signal_kernel<<<1, 1, 0, stream>>>(length_ns, count, flag, value);
}

}  // namespace launchbench::kernels

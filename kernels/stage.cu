#include "kernels/instruments.hpp"
#include "kernels/stage.hpp"
#include "kernels/stage_kernel.cuh"

namespace launchbench::kernels {

template <class T>
void stage(const T* input, T* output, std::size_t count, cudaStream_t stream) {
  stage_kernel<<<stage_blocks(count), stage_threads, stage_threads * sizeof(T), stream>>>(
      input, output, count);
}

#define LB_INSTANTIATE(T) template void stage(const T*, T*, std::size_t, cudaStream_t);
LB_FOR_EACH_ARITHMETIC_TYPE(LB_INSTANTIATE)

}  // namespace launchbench::kernels

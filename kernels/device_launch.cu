// The only file that needs relocatable device code, which can slow the kernels beside it.
#include "kernels/probes.hpp"

namespace launchbench::kernels {

__global__ void child_kernel(Count* count) {
  atomicAdd(count, Count{1});
}

__global__ void parent_kernel(unsigned children, Count* count) {
  for (unsigned child = 0; child < children; ++child) child_kernel<<<1, 1>>>(count);
}

void launch_from_device(unsigned children, Count* count, cudaStream_t stream) {
  parent_kernel<<<1, 1, 0, stream>>>(children, count);
}

}  // namespace launchbench::kernels

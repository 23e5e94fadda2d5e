// Compiled ahead of time, and from this same text by NVRTC; so it includes nothing.
#ifndef LAUNCHBENCH_STAGE_KERNEL_CUH
#define LAUNCHBENCH_STAGE_KERNEL_CUH

// Each block copies its values to shared memory; each thread then combines its own with the
// one at the mirrored position in the block.
template <class T>
__global__ void stage_kernel(const T* input, T* output, unsigned long long count) {
  extern __shared__ double shared_words[];  // One declaration for every T, aligned for all.
  T* staged = reinterpret_cast<T*>(shared_words);
  const unsigned long long first = static_cast<unsigned long long>(blockIdx.x) * blockDim.x;
  const unsigned length = count - first < blockDim.x ? count - first : blockDim.x;
  if (threadIdx.x < length) staged[threadIdx.x] = input[first + threadIdx.x];
  __syncthreads();
  if (threadIdx.x < length) {
    // Halves first, so that no integer type overflows.
    const T own = staged[threadIdx.x];
    const T mirrored = staged[length - 1 - threadIdx.x];
    output[first + threadIdx.x] = static_cast<T>(own / 2 + mirrored / 3 + (own > mirrored));
  }
}

#endif

// launchbench tune --config examples/tune/reduce.toml

#ifndef ITEMS
#define ITEMS 4
#endif

// Each block sums ITEMS values a thread into one partial sum. The block is a power of two.
__global__ void reduce(const float* values, float* partial_sums, int n) {
  extern __shared__ float sums[];
  const int first = blockIdx.x * blockDim.x * ITEMS + threadIdx.x;
  float own = 0;
  for (int item = 0; item < ITEMS; ++item) {
    const int i = first + item * blockDim.x;
    if (i < n) own += values[i];
  }
  sums[threadIdx.x] = own;
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0) partial_sums[blockIdx.x] = sums[0];
}

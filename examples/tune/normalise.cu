// launchbench tune examples/tune/normalise.cu --entry 'normalise<threads>'
//     --args 'in[n], out[n], scratch[1], n' --axis n=1Mi --axis 'threads=64:1024:*2'
//
// A pipeline of three operations, which scales a vector to a length of one.
#include <cub/block/block_reduce.cuh>

constexpr int items = 16;

template <int Threads>
__global__ void add_squares(const float* x, float* total, int n) {
  float own = 0;
  for (int i = blockIdx.x * Threads + threadIdx.x; i < n; i += gridDim.x * Threads)
    own += x[i] * x[i];
  using Reduce = cub::BlockReduce<float, Threads>;
  __shared__ typename Reduce::TempStorage storage;
  const float sum = Reduce{storage}.Sum(own);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

__global__ void scale(const float* x, float* y, const float* total, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] * rsqrtf(*total);
}

// `tune` supplies the stream.
template <int Threads>
void normalise(const float* x, float* y, float* total, int n, cudaStream_t stream) {
  const int blocks = (n + Threads - 1) / Threads;
  cudaMemsetAsync(total, 0, sizeof(float), stream);
  add_squares<Threads><<<(blocks + items - 1) / items, Threads, 0, stream>>>(x, total, n);
  scale<<<blocks, Threads, 0, stream>>>(x, y, total, n);
}

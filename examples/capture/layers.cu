// A program whose costliest kernel is launched badly. docs/capture.md walks through it.
//
//   nvcc -O2 -arch=native -o layers examples/capture/layers.cu
//   ./layers [THREADS [ROWS [STEPS]]]
//
// It prints the median time of a step in nanoseconds. A step is eight layers.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

// One block a row, of any whole number of warps.
__global__ void rms_norm(const float* x, const float* weight, float* y, int width) {
  __shared__ float of_warp[32];
  x += static_cast<size_t>(blockIdx.x) * width;
  y += static_cast<size_t>(blockIdx.x) * width;
  float squares = 0;
  for (int i = threadIdx.x; i < width; i += blockDim.x) squares += x[i] * x[i];
  for (int lanes = 16; lanes > 0; lanes /= 2) squares += __shfl_xor_sync(~0U, squares, lanes);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = squares;
  __syncthreads();
  float total = 0;
  for (int warp = 0; warp < blockDim.x / 32; ++warp) total += of_warp[warp];
  const float scale = rsqrtf(total / width + 1e-5F);
  for (int i = threadIdx.x; i < width; i += blockDim.x) y[i] = x[i] * scale * weight[i];
}

__global__ void add_residual(const float* y, float* x) {
  const size_t i = static_cast<size_t>(blockIdx.x) * blockDim.x + threadIdx.x;
  x[i] = 0.5F * (x[i] + y[i]);
}

__global__ void vary(float* values) {
  const size_t i = static_cast<size_t>(blockIdx.x) * blockDim.x + threadIdx.x;
  values[i] = 0.9F + static_cast<float>(i * 37 % 101) / 500;
}

float* varied(size_t count) {
  float* values = nullptr;
  cudaMalloc(&values, count * sizeof(float));
  vary<<<count / 256, 256>>>(values);
  return values;
}

int main(int argc, char** argv) {
  using Clock = std::chrono::steady_clock;
  const int threads = argc > 1 ? std::atoi(argv[1]) : 32;
  const int rows = argc > 2 ? std::atoi(argv[2]) : 128;
  const int step_count = argc > 3 ? std::max(1, std::atoi(argv[3])) : 1000;
  const int width = 8192;
  float* x = varied(static_cast<size_t>(rows) * width);
  float* y = varied(static_cast<size_t>(rows) * width);
  const float* weight = varied(width);

  std::vector<long> steps;
  for (int step = 0; step < step_count; ++step) {
    const auto start = Clock::now();
    for (int layer = 0; layer < 8; ++layer) {
      rms_norm<<<rows, threads>>>(x, weight, y, width);
      add_residual<<<rows*(width / 256), 256>>>(y, x);
    }
    if (cudaDeviceSynchronize() != cudaSuccess || cudaGetLastError() != cudaSuccess) return 1;
    steps.push_back(std::chrono::nanoseconds{Clock::now() - start}.count());
  }
  std::sort(steps.begin(), steps.end());
  std::printf("%ld\n", steps[steps.size() / 2]);
}

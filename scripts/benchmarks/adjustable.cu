// A loop of host work, copies, short kernels and a long one. `host_us=N` or `gpu_us=N` makes its
// step that much longer. It prints the mean step in nanoseconds.
#include <chrono>
#include <cmath>
#include <cstdio>

namespace {

using Clock = std::chrono::steady_clock;

constexpr int steps = 400;
constexpr int inputs = 1 << 14;
constexpr int elements = 1 << 24;
constexpr int threads = 256;

__global__ void scale(float* x) {
  x[blockIdx.x * blockDim.x + threadIdx.x] *= 0.5F;
}

__global__ void relax(float* x) {
  float& value = x[blockIdx.x * blockDim.x + threadIdx.x];
  value = value * 0.5F + 1;
}

__global__ void finish(long long length_ns) {
  const auto now_ns = [] {
    long long ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
  };
  for (const long long end_ns = now_ns() + length_ns; now_ns() < end_ns;) {
  }
}

void prepare(float* values, int step, std::chrono::microseconds extra) {
  for (int i = 0; i < inputs; ++i) values[i] = std::sin(static_cast<float>(i + step));
  for (const auto end = Clock::now() + extra; Clock::now() < end;) {
  }
}

}  // namespace

int main(int count, char** words) {
  int host_us = 0;
  int gpu_us = 0;
  for (int i = 1; i < count; ++i) {
    std::sscanf(words[i], "host_us=%d", &host_us);
    std::sscanf(words[i], "gpu_us=%d", &gpu_us);
  }
  float* values;
  float* data;
  cudaMallocHost(&values, inputs * sizeof(float));
  cudaMalloc(&data, elements * sizeof(float));
  cudaMemset(data, 0, elements * sizeof(float));

  const auto start = Clock::now();
  for (int step = 0; step < steps; ++step) {
    prepare(values, step, std::chrono::microseconds{host_us});
    cudaMemcpyAsync(data, values, inputs * sizeof(float), cudaMemcpyHostToDevice);
    for (int i = 0; i < 20; ++i) scale<<<inputs / threads, threads>>>(data);
    relax<<<elements / threads, threads>>>(data);
    finish<<<1, 1>>>(1000LL * (50 + gpu_us));
    cudaStreamSynchronize(nullptr);
  }
  const std::chrono::nanoseconds took = Clock::now() - start;
  std::printf("%lld\n", static_cast<long long>(took.count() / steps));
  return cudaGetLastError() == cudaSuccess ? 0 : 1;
}

// A loop around one kernel, which the macros KERNEL, GRID and BLOCK choose. Its arguments are the
// steps, the elements, the other work in a step on the GPU and on the host in nanoseconds, and
// which steps have negative data. It prints the mean step of its later half in nanoseconds.
#include <chrono>
#include <cstdio>
#include <string>

#include "swappable_kernels.cu"

using Clock = std::chrono::steady_clock;

__global__ void fill(float* x, float sign) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] = sign * (1 + static_cast<float>(i % 97) / 97);
}

__global__ void other_work(long long length_ns) {
  const auto now_ns = [] {
    long long ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
  };
  for (const long long end_ns = now_ns() + length_ns; now_ns() < end_ns;) {
  }
}

int main(int count, char** words) {
  if (count != 6) return 2;
  const int steps = std::stoi(words[1]);
  const int n = std::stoi(words[2]);
  const long long gpu_ns = std::stoll(words[3]);
  const std::chrono::nanoseconds host{std::stoll(words[4])};
  const std::string negative = words[5];
  float* x;
  float* y;
  cudaMalloc(&x, n * sizeof(float));
  cudaMalloc(&y, n * sizeof(float));

  Clock::time_point start;
  for (int step = 0; step < steps; ++step) {
    if (step == steps / 2) start = Clock::now();
    const bool is_negative =
        negative == "each_tenth" ? step % 10 == 7 : negative == "late" && step >= steps / 10 * 9;
    fill<<<n / 256, 256>>>(x, is_negative ? -1 : 1);
    KERNEL<<<GRID, BLOCK>>>(x, y, n);
    other_work<<<1, 1>>>(gpu_ns);
    for (const auto end = Clock::now() + host; Clock::now() < end;) {
    }
    cudaDeviceSynchronize();
  }
  const std::chrono::nanoseconds took = Clock::now() - start;
  std::printf("%lld\n", static_cast<long long>(took.count() / (steps - steps / 2)));
  return cudaGetLastError() == cudaSuccess ? 0 : 1;
}

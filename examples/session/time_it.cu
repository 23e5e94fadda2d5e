#include <cstdio>
#include <launchbench/launchbench.hpp>

__global__ void scale(float* x, unsigned n) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] *= -1;
}

int main() try {
  const unsigned n = 1 << 20;
  const auto x = launchbench::DeviceBuffer<float>::random(n, 1);
  launchbench::Session session;
  const auto m = session.measure(
      [&](cudaStream_t stream) { scale<<<n / 256, 256, 0, stream>>>(x.data(), n); });
  std::printf("%.0f ns, %.0f to %.0f\n", m.median_ns, m.ci_low_ns, m.ci_high_ns);
  for (const auto warning : m.warnings) std::puts(std::string{advice(warning)}.c_str());
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}

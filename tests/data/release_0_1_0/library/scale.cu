#include <launchbench/launchbench.hpp>

using namespace launchbench;

__global__ void scale(const float* in, float* out, unsigned n) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 2 * in[i];
}

const Benchmark scaling{
    {.name = "mine/scale",
     .question = "How fast does my kernel double a vector?",
     .axes = {numbers("n", "1Ki:16Mi:*16"), numbers("block", "128,512")},
     .timers = {Timer::kernel, Timer::host}},
    [](Trial& trial) {
      const auto n = trial.param<unsigned>("n");
      const auto block = trial.param<unsigned>("block");
      const auto in = DeviceBuffer<float>::random(n, trial.seed());
      const DeviceBuffer<float> out{n};
      trial.bytes_moved(in.bytes() + out.bytes());
      trial.measure([&](cudaStream_t stream) {
        scale<<<(n + block - 1) / block, block, 0, stream>>>(in.data(), out.data(), n);
      });
      trial.verify(
          matches(out, [&](std::size_t i) { return 2 * random_value<float>(trial.seed(), i); }));
    }};

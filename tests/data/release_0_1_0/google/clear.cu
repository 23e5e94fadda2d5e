// An ordinary Google Benchmark program, with its own main.
#include <launchbench/google.hpp>

__global__ void clear(int* values) {
  values[blockIdx.x * blockDim.x + threadIdx.x] = 0;
}

void BM_clear(benchmark::State& state) {
  const auto blocks = static_cast<unsigned>(state.range(0));
  int* values = nullptr;
  if (cudaMalloc(&values, blocks * 256 * sizeof(int)) != cudaSuccess) {
    state.SkipWithError("cannot allocate on a GPU");
    return;
  }
  launchbench::measure(state, launchbench::Timer::kernel,
                       [&](cudaStream_t stream) { clear<<<blocks, 256, 0, stream>>>(values); });
  cudaFree(values);
}
BENCHMARK(BM_clear)->Arg(1)->Arg(4096);

BENCHMARK_MAIN();

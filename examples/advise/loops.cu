// Loops with a known fault each, and a switch that mends it.
//
//   nvcc -O2 -g -arch=native -o loops examples/advise/loops.cu
//   launchbench advise -- ./loops launches
//   ./loops launches mended
//
// Each runs for half a second, and prints the mean time of a step in nanoseconds.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>

namespace {

using Clock = std::chrono::steady_clock;
using Step = std::function<void()>;

constexpr int small = 1 << 14;
constexpr int large = 1 << 22;
cudaStream_t stream;
float* data;

__global__ void relax(float* x, int rounds) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float value = x[i];
  for (int round = 0; round < rounds; ++round) value = value * 0.5F + 1;
  x[i] = value;
}

void launch(int n, int rounds = 1) {
  relax<<<n / 256, 256, 0, stream>>>(data, rounds);
}

void wait() {
  cudaStreamSynchronize(stream);
}

void think(std::chrono::microseconds length) {
  const auto end = Clock::now() + length;
  while (Clock::now() < end) {
  }
}

Step launching(int count, int n, int rounds) {
  return [=] {
    for (int i = 0; i < count; ++i) launch(n, rounds);
  };
}

Step as_graph(const Step& launches) {
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal);
  launches();
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph, 0);
  return [=] { cudaGraphLaunch(executable, stream); };
}

Step launches(bool mended) {
  return mended ? as_graph(launching(20, small, 1)) : launching(20, small, 1);
}

Step host_work(bool mended) {
  const Step graph = as_graph(launching(20, small, 1));
  return [=] {
    for (int i = 0; i < 20; ++i) {
      think(std::chrono::microseconds{10});
      if (!mended) launch(small);
    }
    if (mended) graph();
  };
}

Step waits(bool mended) {
  return [=] {
    for (int i = 0; i < 8; ++i) {
      launch(large, 20);
      if (!mended && i % 3 != 0) wait();
    }
    launch(small);
  };
}

Step pageable(bool mended) {
  auto* host = static_cast<float*>(std::calloc(large, sizeof(float)));
  if (mended) cudaMallocHost(&host, large * sizeof(float));
  std::fill_n(host, large, 1.0F);
  return [=] {
    cudaMemcpyAsync(data, host, large * sizeof(float), cudaMemcpyHostToDevice, stream);
    launch(large);
  };
}

Step small_copies(bool mended) {
  constexpr int floats = 32 * 64;
  const int pieces = mended ? 1 : 32;
  const int each = floats / pieces;
  float* host;
  cudaMallocHost(&host, floats * sizeof(float));
  return [=] {
    for (int i = 0; i < floats; i += each)
      cudaMemcpyAsync(data + i, host + i, each * sizeof(float), cudaMemcpyHostToDevice, stream);
    launch(large, 20);
  };
}

Step allocations(bool mended) {
  return [=] {
    float* scratch = data;
    if (!mended) cudaMalloc(&scratch, large * sizeof(float));
    relax<<<large / 256, 256, 0, stream>>>(scratch, 200);
    if (!mended) cudaFree(scratch);
  };
}

Step wait_mode(bool mended) {
  if (!mended) cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync);
  return launching(1, large, 400);
}

// These two have nothing to gain.
Step gpu_bound(bool mended) {
  return mended ? as_graph(launching(4, large, 2000)) : launching(4, large, 2000);
}

Step graphed(bool /*mended*/) {
  return as_graph(launching(50, large, 20));
}

using Loop = Step (*)(bool mended);

const std::map<std::string, Loop> loops{
    {"launches", launches},   {"host_work", host_work},       {"waits", waits},
    {"pageable", pageable},   {"small_copies", small_copies}, {"allocations", allocations},
    {"wait_mode", wait_mode}, {"gpu_bound", gpu_bound},       {"graphed", graphed}};

Step set_up(Loop loop, bool mended) {
  cudaStreamCreate(&stream);
  cudaMalloc(&data, large * sizeof(float));
  cudaMemset(data, 0, large * sizeof(float));
  return loop(mended);
}

double mean_step_ns(const Step& step, std::chrono::milliseconds length) {
  int steps = 0;
  const auto start = Clock::now();
  for (; Clock::now() - start < length; ++steps) {
    step();
    wait();
  }
  const std::chrono::duration<double, std::nano> took = Clock::now() - start;
  return took.count() / steps;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2 || loops.count(argv[1]) == 0) {
    for (const auto& loop : loops) std::fprintf(stderr, "loops %s [mended]\n", loop.first.c_str());
    return 2;
  }
  const Step step = set_up(loops.at(argv[1]), argc > 2);
  step();
  wait();

  const double step_ns = mean_step_ns(step, std::chrono::milliseconds{500});
  if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess) {
    std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
    return 1;
  }
  std::printf("%.0f\n", step_ns);
  return 0;
}

// The simplest figures, taken by a program that shares no code with launchbench.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

namespace {

__global__ void empty_kernel() {}

template <class Call>
double time_ns(const Call& call) {
  const auto start = std::chrono::steady_clock::now();
  call();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

template <class Sample>
double median_of(int count, const Sample& sample) {
  std::vector<double> samples;
  for (int i = 0; i < count; ++i) samples.push_back(sample(i));
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2];
}

void launch(cudaStream_t stream, int times = 1) {
  for (int i = 0; i < times; ++i) empty_kernel<<<1, 1, 0, stream>>>();
}

double round_trip_ns(cudaStream_t stream) {
  return time_ns([&] {
    launch(stream);
    cudaStreamSynchronize(stream);
  });
}

double enqueue_ns(cudaStream_t stream) {
  return median_of(3200, [&](int i) {
    const double ns = time_ns([&] { launch(stream); });
    if (i % 32 == 31) cudaStreamSynchronize(stream);
    return ns;
  });
}

template <class Call>
double between_events_ns(cudaStream_t stream, int samples, const Call& call) {
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);
  return median_of(samples, [&](int) {
    cudaEventRecord(start, stream);
    call();
    cudaEventRecord(stop, stream);
    cudaEventSynchronize(stop);
    float ms = 0;
    cudaEventElapsedTime(&ms, start, stop);
    return 1e6 * ms;
  });
}

double graph_node_ns(cudaStream_t stream) {
  constexpr int nodes = 1000;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t chain = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal);
  launch(stream, nodes);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&chain, graph, 0);
  return between_events_ns(stream, 15, [&] { cudaGraphLaunch(chain, stream); }) / nodes;
}

void report(const char* figure, double ns) {
  std::printf("%s=%f\n", figure, ns);
}

}  // namespace

int main() {
  int devices = 0;
  report("driver", time_ns([&] { cudaGetDeviceCount(&devices); }));
  report("context", time_ns([] { cudaSetDevice(0); }));
  report("first launch", round_trip_ns(nullptr));

  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  report("enqueue", enqueue_ns(stream));
  report("round trip", median_of(2000, [&](int) { return round_trip_ns(stream); }));
  report("plain events", between_events_ns(stream, 500, [&] { launch(stream); }));
  report("graph node", graph_node_ns(stream));

  cudaStream_t second = nullptr;
  cudaStreamCreate(&second);
  launch(second, 1000);
  cudaStreamSynchronize(second);
  report("graph node, after a second stream", graph_node_ns(stream));

  // The runtime keeps its last error, so one check covers every call above.
  const cudaError_t status = cudaGetLastError();
  if (status != cudaSuccess) std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  return status == cudaSuccess ? 0 : 1;
}

// Programs whose typical step does not speak for their whole run, and programs that gain from
// overlap. Each has a switch that really makes the change.
//
//   nvcc -O2 -g -arch=native -o runs examples/advise/runs.cu
//   launchbench advise -- ./runs checkpoints
//   ./runs checkpoints mended
//
// Each prints the mean time of a step in nanoseconds.
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
using Launches = std::function<void()>;
using std::chrono::microseconds;

constexpr int small = 1 << 13;
constexpr int large = 1 << 22;
bool mended = false;
cudaStream_t main_stream;
float* data;

__device__ void relax_for(float* x, int rounds) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float value = x[i];
  for (int round = 0; round < rounds; ++round) value = value * 0.5F + 1;
  x[i] = value;
}

__global__ void relax(float* x, int rounds) {
  relax_for(x, rounds);
}

// The device decides how long this takes, so a graph's replays vary just as launches do.
__global__ void relax_as_told(float* x, const int* rounds, const int* step) {
  relax_for(x, rounds[*step]);
}

__global__ void next_step(int* step) {
  ++*step;
}

template <class Value>
Value* on_device(const std::vector<Value>& values) {
  Value* copy;
  cudaMalloc(&copy, values.size() * sizeof(Value));
  cudaMemcpy(copy, values.data(), values.size() * sizeof(Value), cudaMemcpyHostToDevice);
  return copy;
}

float* zeros(int count) {
  return on_device(std::vector<float>(count));
}

float* pinned(int count) {
  float* host;
  cudaMallocHost(&host, count * sizeof(float));
  std::fill_n(host, count, 1.0F);
  return host;
}

cudaStream_t new_stream() {
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  return stream;
}

void follow(cudaStream_t later, cudaStream_t earlier) {
  static cudaEvent_t event = nullptr;
  if (event == nullptr) cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  cudaEventRecord(event, earlier);
  cudaStreamWaitEvent(later, event);
}

void launch(float* x, int n, int rounds, cudaStream_t stream = main_stream) {
  relax<<<n / 256, 256, 0, stream>>>(x, rounds);
}

void launch_small(int count) {
  for (int i = 0; i < count; ++i) launch(data, small, 1);
}

void wait() {
  cudaStreamSynchronize(main_stream);
}

void think(microseconds length) {
  const auto end = Clock::now() + length;
  while (Clock::now() < end) {
  }
}

Launches graph_if_mended(const Launches& launches) {
  if (!mended) return launches;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaStreamBeginCapture(main_stream, cudaStreamCaptureModeThreadLocal);
  launches();
  cudaStreamEndCapture(main_stream, &graph);
  cudaGraphInstantiate(&executable, graph, 0);
  return [=] { cudaGraphLaunch(executable, main_stream); };
}

void time_steps(int steps, const std::function<void(int)>& step) {
  cudaFuncAttributes loaded;
  cudaFuncGetAttributes(&loaded, relax);
  cudaDeviceSynchronize();
  const auto start = Clock::now();
  for (int i = 0; i < steps; ++i) step(i);
  cudaDeviceSynchronize();
  const std::chrono::duration<double, std::nano> took = Clock::now() - start;
  std::printf("%.0f\n", took.count() / steps);
}

// 24 launches, of which `varying` take the rounds that `rounds_in` gives for the step.
void vary(int steps, int varying, const std::function<int(int)>& rounds_in) {
  std::vector<int> plan(steps);
  for (int step = 0; step < steps; ++step) plan[step] = rounds_in(step);
  const int* rounds = on_device(plan);
  int* step = on_device(std::vector<int>{0});
  const Launches launches = graph_if_mended([=] {
    for (int i = 0; i < varying; ++i)
      relax_as_told<<<small / 256, 256, 0, main_stream>>>(data, rounds, step);
    launch_small(23 - varying);
    next_step<<<1, 1, 0, main_stream>>>(step);
  });
  time_steps(steps, [&](int) {
    launches();
    wait();
  });
}

void growing() {
  vary(2500, 23, [](int step) { return step * step / 1000; });
}

void rare_slow_steps() {
  vary(3000, 1, [](int step) { return step % 173 == 90 ? 6'000'000 : 1; });
}

void slow_start() {
  vary(5000, 1, [](int step) { return step < 300 ? 200'000 : 1; });
}

void checkpoints() {
  const Launches launches = graph_if_mended([] { launch_small(24); });
  time_steps(2400, [&](int step) {
    launches();
    wait();
    if (step % 400 == 200) std::this_thread::sleep_for(std::chrono::milliseconds{60});
  });
}

void nested() {
  const Launches iteration = graph_if_mended([] { launch_small(16); });
  time_steps(12, [&](int round) {
    launch(data, large, 150'000);
    wait();
    for (int i = 0; i < 200 + 20 * round; ++i) {
      iteration();
      wait();
    }
  });
}

// A thread makes each step's input, more slowly than the step uses it.
void fed() {
  constexpr int steps = 1500;
  std::mutex mutex;
  std::condition_variable has_grown;
  int made = 0;
  const Launches launches = graph_if_mended([] { launch_small(60); });
  std::thread feeder{[&] {
    for (int i = 0; i < steps; ++i) {
      think(microseconds{400});
      const std::scoped_lock lock{mutex};
      ++made;
      has_grown.notify_one();
    }
  }};
  time_steps(steps, [&](int step) {
    {
      std::unique_lock lock{mutex};
      has_grown.wait(lock, [&] { return made > step; });
    }
    launches();
    wait();
  });
  feeder.join();
}

void never_waits() {
  const int steps_at_once = mended ? 50 : 1;
  const Launches launches = graph_if_mended([=] {
    for (int i = 0; i < steps_at_once; ++i) {
      launch(data, small, 1);
      launch(data, 4 * small, 100);
    }
  });
  time_steps(75'000, [&](int step) {
    if (step % steps_at_once == 0) launches();
  });
}

void branches() {
  const std::vector<std::pair<float*, cudaStream_t>> all{
      {zeros(small), new_stream()}, {zeros(small), new_stream()}, {zeros(small), new_stream()}};
  const Launches launches = graph_if_mended([&] {
    launch_small(2);
    for (const auto& [x, stream] : all) follow(stream, main_stream);
    for (const auto& [x, stream] : all) {
      for (int i = 0; i < 10; ++i) launch(x, small, 1000, stream);
    }
    for (const auto& [x, stream] : all) follow(main_stream, stream);
    launch_small(2);
  });
  time_steps(3000, [&](int) {
    launches();
    wait();
  });
}

// Parts of one array are copied in, worked on and copied out.
void chunks() {
  constexpr int parts = 8;
  constexpr int part = large / parts;
  float* const input = pinned(large);
  float* const output = pinned(large);
  std::vector<cudaStream_t> streams(parts, main_stream);
  for (cudaStream_t& stream : streams) stream = mended ? new_stream() : main_stream;
  time_steps(400, [&](int) {
    for (int i = 0; i < parts; ++i) {
      float* const own = data + i * part;
      cudaMemcpyAsync(own, input + i * part, part * sizeof(float), cudaMemcpyDefault, streams[i]);
      launch(own, part, 4000, streams[i]);
      cudaMemcpyAsync(output + i * part, own, part * sizeof(float), cudaMemcpyDefault, streams[i]);
    }
    cudaDeviceSynchronize();
  });
}

// Each step's input is copied in before it. Mended, the next one comes in beside this step.
void prefetch() {
  const float* const input = pinned(large);
  float* const buffers[2]{zeros(large), zeros(large)};
  const cudaStream_t copying = mended ? new_stream() : main_stream;
  time_steps(600, [&](int step) {
    float* const target = buffers[(step + (mended ? 1 : 0)) % 2];
    cudaMemcpyAsync(target, input, large * sizeof(float), cudaMemcpyHostToDevice, copying);
    for (int i = 0; i < 2; ++i) launch(buffers[step % 2], large, 1500);
    cudaDeviceSynchronize();
  });
}

// Five kernels that each fill an eighth of the GPU, on data of their own.
void side_by_side() {
  std::vector<std::pair<float*, cudaStream_t>> jobs;
  for (int i = 0; i < 5; ++i) jobs.emplace_back(zeros(small), mended ? new_stream() : main_stream);
  time_steps(500, [&](int) {
    for (const auto& [x, stream] : jobs) launch(x, small / 2, 100'000, stream);
    cudaDeviceSynchronize();
  });
}

// The same kernels on the same data must stay in turn, so there is nothing to gain.
void in_turn() {
  time_steps(500, [&](int) {
    for (int i = 0; i < 5; ++i) launch(data, small / 2, 100'000);
    wait();
  });
}

// The host prepares each step while the GPU rests. Mended, it does so before it waits.
void host_beside() {
  time_steps(500, [&](int) {
    if (!mended) think(microseconds{400});
    launch(data, large, 4000);
    if (mended) think(microseconds{400});
    wait();
  });
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> runs{{"growing", growing},
                                               {"rare_slow_steps", rare_slow_steps},
                                               {"slow_start", slow_start},
                                               {"checkpoints", checkpoints},
                                               {"nested", nested},
                                               {"fed", fed},
                                               {"never_waits", never_waits},
                                               {"branches", branches},
                                               {"chunks", chunks},
                                               {"prefetch", prefetch},
                                               {"side_by_side", side_by_side},
                                               {"in_turn", in_turn},
                                               {"host_beside", host_beside}};
  if (argc < 2 || runs.count(argv[1]) == 0) {
    for (const auto& run : runs) std::fprintf(stderr, "runs %s [mended]\n", run.first.c_str());
    return 2;
  }
  mended = argc > 2;
  main_stream = new_stream();
  data = zeros(large);
  runs.at(argv[1])();
  const cudaError_t error = cudaGetLastError();
  if (error != cudaSuccess) std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
  return error == cudaSuccess ? 0 : 1;
}

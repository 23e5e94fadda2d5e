#include "kernels/device_clock.cuh"
#include "kernels/instruments.hpp"
#include "launchbench/random.hpp"

namespace launchbench::kernels {
namespace {

constexpr unsigned sweep_blocks = 1024;
constexpr unsigned sweep_threads = 256;
constexpr unsigned reads_per_thread = 8;

__device__ std::size_t first_index() {
  return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ std::size_t grid_threads() {
  return std::size_t{gridDim.x} * blockDim.x;
}

__device__ std::uint64_t next_tick() {
  const std::uint64_t before = global_ns();
  std::uint64_t now = before;
  while (now == before) now = global_ns();
  return now;
}

__global__ void gate_kernel(GateState* state, unsigned ticket, std::uint64_t timeout_ns) {
  const std::uint64_t start = global_ns();
  while (state->opened != ticket) {
    if (global_ns() - start > timeout_ns) {
      state->timed_out = ticket;
      return;
    }
  }
}

__global__ void tick_kernel(std::uint64_t* step_ns) {
  constexpr int steps = 64;
  std::uint64_t smallest = ~std::uint64_t{0};
  for (int i = 0; i < steps; ++i) {
    const std::uint64_t before = global_ns();
    std::uint64_t now = before;
    while (now == before) now = global_ns();
    if (now - before < smallest) smallest = now - before;
  }
  *step_ns = smallest;
}

// Starts and ends on a tick, since some GPUs advance the global timer only once a microsecond.
__global__ void sm_clock_kernel(double* mhz) {
  const std::uint64_t start_ns = next_tick();
  const long long start_cycle = clock64();
  spin_for(20'000);
  const std::uint64_t end_ns = next_tick();
  const long long cycles = clock64() - start_cycle;
  *mhz = 1000.0 * static_cast<double>(cycles) / static_cast<double>(end_ns - start_ns);
}

__global__ void longest_pause_kernel(std::uint64_t length_ns, double* pause_ns) {
  const std::uint64_t start_ns = global_ns();
  std::uint64_t longest_ns = 0;
  for (std::uint64_t before_ns = start_ns; before_ns - start_ns < length_ns;) {
    const std::uint64_t now_ns = global_ns();
    if (now_ns - before_ns > longest_ns) longest_ns = now_ns - before_ns;
    before_ns = now_ns;
  }
  *pause_ns = static_cast<double>(longest_ns);
}

__global__ void read_through_kernel(uint4* zeros, std::size_t count) {
  unsigned seen = 0;
  for (std::size_t i = first_index(); i < count; i += grid_threads()) {
    const uint4 value = zeros[i];
    seen |= value.x | value.y | value.z | value.w;
  }
  if (seen != 0) zeros->x = seen;  // Never true; it keeps the loads.
}

__global__ void rewrite_kernel(volatile char* data, std::size_t bytes) {
  for (std::size_t i = first_index(); i < bytes; i += grid_threads()) {
    const char value = data[i];
    data[i] = value;
  }
}

__global__ void stir_kernel(std::uint64_t seed) {
  constexpr std::uint64_t most_cycles = 2000;
  const auto end = clock64() + static_cast<long long>(
                                   random_value<std::uint64_t>(seed, blockIdx.x) % most_cycles);
  while (clock64() < end) {
  }
}

// Each row of the grid reads the whole buffer.
__global__ void read_repeatedly_kernel(uint4* zeros, std::size_t count) {
  unsigned seen = 0;
#pragma unroll
  for (unsigned item = 0; item < reads_per_thread; ++item) {
    const std::size_t i = first_index() + item * grid_threads();
    const uint4 value = i < count ? __ldcg(zeros + i) : uint4{};
    seen |= value.x | value.y | value.z | value.w;
  }
  if (seen != 0) zeros->x = seen;
}

__global__ void copy_kernel(const uint4* from, uint4* to, std::size_t count) {
  if (first_index() < count) to[first_index()] = from[first_index()];
}

unsigned blocks_for(std::size_t threads) {
  return static_cast<unsigned>((threads + sweep_threads - 1) / sweep_threads);
}

template <class T>
__global__ void random_kernel(T* values, std::size_t count, std::uint64_t seed) {
  for (std::size_t i = first_index(); i < count; i += grid_threads()) {
    values[i] = random_value<T>(seed, i);
  }
}

}  // namespace

void gate(GateState* state, unsigned ticket, std::uint64_t timeout_ns, cudaStream_t stream) {
  gate_kernel<<<1, 1, 0, stream>>>(state, ticket, timeout_ns);
}

const void* gate_function() {
  return reinterpret_cast<const void*>(gate_kernel);
}

void measure_tick(std::uint64_t* step_ns, cudaStream_t stream) {
  tick_kernel<<<1, 1, 0, stream>>>(step_ns);
}

void measure_sm_clock(double* mhz, cudaStream_t stream) {
  sm_clock_kernel<<<1, 1, 0, stream>>>(mhz);
}

void measure_longest_pause(std::uint64_t length_ns, double* pause_ns, cudaStream_t stream) {
  longest_pause_kernel<<<1, 1, 0, stream>>>(length_ns, pause_ns);
}

void read_through(const void* zeros, std::size_t bytes, cudaStream_t stream) {
  read_through_kernel<<<sweep_blocks, sweep_threads, 0, stream>>>(
      static_cast<uint4*>(const_cast<void*>(zeros)), bytes / sizeof(uint4));
}

void rewrite(void* data, std::size_t bytes, cudaStream_t stream) {
  rewrite_kernel<<<sweep_blocks, sweep_threads, 0, stream>>>(static_cast<char*>(data), bytes);
}

void stir_scheduler(int multiprocessors, std::uint64_t seed, cudaStream_t stream) {
  const std::uint64_t least = 3 * static_cast<std::uint64_t>(multiprocessors);
  stir_kernel<<<static_cast<unsigned>(least + seed % least), 1024, 0, stream>>>(seed);
}

void read_repeatedly(const void* zeros, std::size_t bytes, int times, cudaStream_t stream) {
  const std::size_t count = bytes / sizeof(uint4);
  const dim3 grid{blocks_for((count + reads_per_thread - 1) / reads_per_thread),
                  static_cast<unsigned>(times)};
  read_repeatedly_kernel<<<grid, sweep_threads, 0, stream>>>(
      static_cast<uint4*>(const_cast<void*>(zeros)), count);
}

void copy_through(const void* from, void* to, std::size_t bytes, cudaStream_t stream) {
  const std::size_t count = bytes / sizeof(uint4);
  copy_kernel<<<blocks_for(count), sweep_threads, 0, stream>>>(static_cast<const uint4*>(from),
                                                               static_cast<uint4*>(to), count);
}

template <class T>
void fill_random(T* values, std::size_t count, std::uint64_t seed, cudaStream_t stream) {
  random_kernel<<<sweep_blocks, sweep_threads, 0, stream>>>(values, count, seed);
}

#define LB_INSTANTIATE(T) template void fill_random(T*, std::size_t, std::uint64_t, cudaStream_t);
LB_FOR_EACH_ARITHMETIC_TYPE(LB_INSTANTIATE)

}  // namespace launchbench::kernels

#include <cstdio>
#include <stdexcept>

#include "kernels/device_clock.cuh"
#include "kernels/probes.hpp"

namespace launchbench::kernels {

__device__ Count tally;

template <std::size_t Bytes>
struct Parameters {
  unsigned char bytes[Bytes];
};

__global__ void no_parameter_kernel() {
  atomicAdd(&tally, Count{1});
}

template <std::size_t Bytes>
__global__ void parameter_kernel(const __grid_constant__ Parameters<Bytes> parameters) {
  atomicAdd(&tally, Count{parameters.bytes[Bytes - 1]});
}

template <std::size_t Bytes>
void launch_with_parameters(cudaStream_t stream) {
  static const Parameters<Bytes> parameters = [] {
    Parameters<Bytes> marked{};
    marked.bytes[Bytes - 1] = 1;
    return marked;
  }();
  parameter_kernel<<<1, 1, 0, stream>>>(parameters);
}

void with_parameters(std::size_t bytes, cudaStream_t stream) {
  switch (bytes) {
    case 0: no_parameter_kernel<<<1, 1, 0, stream>>>(); break;
    case 16: launch_with_parameters<16>(stream); break;
    case 256: launch_with_parameters<256>(stream); break;
    case 1024: launch_with_parameters<1024>(stream); break;
    case 4096: launch_with_parameters<4096>(stream); break;
    case 16384: launch_with_parameters<16384>(stream); break;
    case 32764: launch_with_parameters<32764>(stream); break;
    default: throw std::invalid_argument{"no kernel was built with that size of parameters"};
  }
}

cudaError_t parameter_tally(Count** address) {
  return cudaGetSymbolAddress(reinterpret_cast<void**>(address), tally);
}

__global__ void touch_shared_kernel(std::size_t bytes, Count* count) {
  extern __shared__ volatile unsigned char shared[];
  if (bytes > 0) shared[bytes - 1] = 1;
  atomicAdd(count, Count{bytes > 0 ? shared[bytes - 1] : 1U});
}

void touch_shared(std::size_t bytes, Count* count, cudaStream_t stream) {
  touch_shared_kernel<<<1, 1, bytes, stream>>>(bytes, count);
}

const void* touch_shared_function() {
  return reinterpret_cast<const void*>(touch_shared_kernel);
}

// One thread watches the clock, and naps: spinning warps would keep later blocks from starting.
__global__ void occupy_kernel(std::uint64_t length_ns, Count* count) {
  if (threadIdx.x == 0) {
    const std::uint64_t start = global_ns();
    atomicAdd(count, Count{1});
    while (global_ns() - start < length_ns) __nanosleep(100);
  }
  __syncthreads();
}

void occupy(std::uint64_t length_ns, Count* count, unsigned grid, unsigned block,
            cudaStream_t stream) {
  occupy_kernel<<<grid, block, 0, stream>>>(length_ns, count);
}

const void* occupy_function() {
  return reinterpret_cast<const void*>(occupy_kernel);
}

__global__ void print_kernel(unsigned lines, Count* count) {
  if (threadIdx.x < lines) printf("thread %u\n", threadIdx.x);
  if (threadIdx.x == 0) atomicAdd(count, Count{1});
}

void print_lines(unsigned lines, Count* count, cudaStream_t stream) {
  print_kernel<<<1, 32, 0, stream>>>(lines, count);
}

__global__ void dataflow_kernel(unsigned* values, unsigned node, unsigned first_input,
                                unsigned inputs) {
  unsigned sum = 0;
  for (unsigned i = threadIdx.x; i < inputs; i += warpSize) sum += values[first_input + i];
  for (int lanes = warpSize / 2; lanes > 0; lanes /= 2) sum += __shfl_down_sync(~0U, sum, lanes);
  if (threadIdx.x == 0) values[node] = sum + 1;
}

const void* dataflow_function() {
  return reinterpret_cast<const void*>(dataflow_kernel);
}

__global__ void graph_round_kernel(Count* count, Count rounds, cudaGraphConditionalHandle handle) {
  cudaGraphSetConditional(handle, ++*count % rounds != 0);
}

__global__ void host_round_kernel(Count* count, Count rounds, volatile unsigned* go_on) {
  *go_on = ++*count % rounds != 0;
}

void loop_round(Count* count, Count rounds, cudaGraphConditionalHandle handle,
                cudaStream_t stream) {
  graph_round_kernel<<<1, 1, 0, stream>>>(count, rounds, handle);
}

void loop_round(Count* count, Count rounds, volatile unsigned* go_on, cudaStream_t stream) {
  host_round_kernel<<<1, 1, 0, stream>>>(count, rounds, go_on);
}

}  // namespace launchbench::kernels

#include <algorithm>

#include "kernels/checking.hpp"
#include "kernels/device_clock.cuh"
#include "kernels/elements.hpp"

namespace launchbench::kernels {
namespace {

constexpr unsigned threads = 256;
constexpr unsigned whole_warp = 0xFFFFFFFF;

unsigned blocks_for(std::size_t count) {
  return static_cast<unsigned>(std::min<std::size_t>(count / threads + 1, 4096));
}

__device__ std::size_t first_index() {
  return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ std::size_t grid_threads() {
  return std::size_t{gridDim.x} * blockDim.x;
}

__device__ void report(const Differences& own, Differences* result) {
  if (own.first == nowhere) return;
  atomicMin(&result->first, own.first);
  atomicAdd(&result->count, own.count);
  atomicAdd(&result->found_as_initial, own.found_as_initial);
  atomicAdd(&result->expected_as_initial, own.expected_as_initial);
}

__global__ void fill_kernel(void* data, std::size_t count, Pattern pattern, const unsigned* map) {
  for (std::size_t i = first_index(); i < count; i += grid_threads()) {
    const std::size_t sector = i * size_of(pattern.scalar) / sector_bytes;
    if (map != nullptr && (map[sector / 32] >> (sector % 32) & 1U) == 0) continue;
    write_bits(data, pattern.scalar, i, bits_at(pattern, i));
  }
}

// A thread takes a sector, so that a warp has one word of the map to itself.
__global__ void changes_kernel(const void* data, std::size_t count, Pattern pattern, unsigned* map,
                               Differences* result) {
  const std::size_t per_sector = sector_bytes / size_of(pattern.scalar);
  const unsigned lane = threadIdx.x % 32;
  Differences own;
  for (std::size_t sector = first_index(); (sector - lane) * per_sector < count;
       sector += grid_threads()) {
    bool changed = false;
    const std::size_t start = sector * per_sector;
    for (std::size_t i = start; i < start + per_sector && i < count && !changed; ++i) {
      changed = read_bits(data, pattern.scalar, i) != bits_at(pattern, i);
      if (changed && own.first == nowhere) own.first = i;
    }
    if (map == nullptr) continue;
    const unsigned marked = map[sector / 32];
    if (changed && (marked >> lane & 1U) == 0) ++own.count;
    const unsigned changed_in_warp = __ballot_sync(whole_warp, changed);
    __syncwarp();
    if (lane == 0) map[sector / 32] = marked | changed_in_warp;
  }
  report(own, result);
}

__global__ void nan_kernel(Pattern values, std::size_t count, bool poison_only,
                           Differences* result) {
  for (std::size_t i = first_index(); i < count; i += grid_threads()) {
    const Bits bits = bits_at(values, i);
    const bool is_poison = bits == low_bytes(~Bits{0}, values.scalar);
    if (!(poison_only ? is_poison : isnan(to_value(bits, values.scalar)))) continue;
    atomicMin(&result->first, static_cast<unsigned long long>(i));
    return;
  }
}

__global__ void compare_kernel(Pattern found, Expected expected, Pattern initial,
                               Differences* result) {
  Differences own;
  for (std::size_t i = first_index(); i < expected.count; i += grid_threads()) {
    const Bits bits = bits_at(found, i);
    if (agrees(bits, expected, i)) continue;
    if (own.count++ == 0) own.first = i;
    const Bits at_first = bits_at(initial, i);
    if (bits == at_first) ++own.found_as_initial;
    if (bits_at(expected.values, i) == at_first) ++own.expected_as_initial;
  }
  report(own, result);
}

__global__ void response_kernel(Pattern nudged, Pattern values, std::size_t count,
                                float* response) {
  for (std::size_t i = first_index(); i < count; i += grid_threads()) {
    response[i] = raised_response(response[i], fabs(value_at(nudged, i) - value_at(values, i)));
  }
}

__global__ void gather_kernel(Pattern values, std::size_t first, std::size_t step,
                              std::size_t count, double* gathered) {
  for (std::size_t i = first_index(); i < count; i += grid_threads())
    gathered[i] = value_at(values, first + i * step);
}

__device__ void store_block_sum(const PartialSum& own, PartialSum* parts) {
  __shared__ PartialSum of_thread[threads];
  of_thread[threadIdx.x] = own;
  __syncthreads();
  if (threadIdx.x != 0) return;
  PartialSum total{};
  for (const PartialSum& part : of_thread) {
    total.real += part.real;
    total.whole += part.whole;
    total.allowed_squared += part.allowed_squared;
  }
  parts[blockIdx.x] = total;
}

__global__ void sum_kernel(Pattern values, std::size_t count, PartialSum* parts) {
  PartialSum own{};
  for (std::size_t i = first_index(); i < count; i += grid_threads()) {
    const Bits bits = bits_at(values, i);
    own.real += to_value(bits, values.scalar);
    own.whole += static_cast<unsigned long long>(to_integer(bits, values.scalar));
  }
  store_block_sum(own, parts);
}

__global__ void signed_sum_kernel(Expected expected, std::size_t first, std::size_t step,
                                  PartialSum* parts) {
  PartialSum own{};
  for (std::size_t i = first + step * first_index(); i < expected.count;
       i += step * grid_threads()) {
    const Bits bits = bits_at(expected.values, i);
    if (!is_real(expected.values.scalar)) {
      own.whole += random_value<std::uint64_t>(bits, i);
      continue;
    }
    const double value = to_value(bits, expected.values.scalar);
    const double allowed = allowed_error(expected, i);
    if (!is_finite(value) || !is_finite(allowed)) continue;
    own.real += random_value<bool>(0, i) ? value : -value;
    own.allowed_squared += allowed * allowed;
  }
  store_block_sum(own, parts);
}

// A block fills a multiprocessor, and stays until the others have gone to the rest.
__global__ void shared_poison_kernel(unsigned words) {
  extern __shared__ volatile unsigned all_shared[];
  for (unsigned i = threadIdx.x; i < words; i += blockDim.x) all_shared[i] = ~0U;
  spin_for(5000);
}

}  // namespace

void fill(void* data, std::size_t count, const Pattern& pattern, const unsigned* map,
          cudaStream_t stream) {
  fill_kernel<<<blocks_for(count), threads, 0, stream>>>(data, count, pattern, map);
}

void find_changes(const void* data, std::size_t count, const Pattern& pattern, unsigned* map,
                  Differences* result, cudaStream_t stream) {
  const std::size_t sectors = count * size_of(pattern.scalar) / sector_bytes;
  changes_kernel<<<blocks_for(sectors), threads, 0, stream>>>(data, count, pattern, map, result);
}

void find_nan(const Pattern& values, std::size_t count, bool poison_only, Differences* result,
              cudaStream_t stream) {
  nan_kernel<<<blocks_for(count), threads, 0, stream>>>(values, count, poison_only, result);
}

void compare(const Pattern& found, const Expected& expected, const Pattern& initial,
             Differences* result, cudaStream_t stream) {
  compare_kernel<<<blocks_for(expected.count), threads, 0, stream>>>(found, expected, initial,
                                                                     result);
}

void widen_response(const Pattern& nudged, const Pattern& values, std::size_t count,
                    float* response, cudaStream_t stream) {
  response_kernel<<<blocks_for(count), threads, 0, stream>>>(nudged, values, count, response);
}

void gather(const Pattern& values, std::size_t first, std::size_t step, std::size_t count,
            double* gathered, cudaStream_t stream) {
  gather_kernel<<<blocks_for(count), threads, 0, stream>>>(values, first, step, count, gathered);
}

void sum(const Pattern& values, std::size_t count, PartialSum* parts, cudaStream_t stream) {
  sum_kernel<<<sum_parts, threads, 0, stream>>>(values, count, parts);
}

void signed_sum(const Expected& expected, std::size_t first, std::size_t step, PartialSum* parts,
                cudaStream_t stream) {
  signed_sum_kernel<<<sum_parts, threads, 0, stream>>>(expected, first, step, parts);
}

cudaError_t poison_shared_memory(int multiprocessors, int bytes_per_block, cudaStream_t stream) {
  const cudaError_t status = cudaFuncSetAttribute(
      shared_poison_kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes_per_block);
  if (status != cudaSuccess) return status;
  shared_poison_kernel<<<2 * multiprocessors, threads, bytes_per_block, stream>>>(bytes_per_block /
                                                                                  4);
  return cudaGetLastError();
}

}  // namespace launchbench::kernels

#include "launchbench/buffer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <future>
#include <thread>

#include "cuda/idle.hpp"
#include "kernels/instruments.hpp"

namespace launchbench::detail {
namespace {

constexpr std::size_t chunk_bytes = std::size_t{1} << 20U;
constexpr std::size_t max_threads = 8;

std::size_t bytes_for(std::size_t count, std::size_t element_bytes) {
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(count, element_bytes, &bytes)) {
    throw std::length_error{fmt::format("{} elements overflow the address space", count)};
  }
  return bytes;
}

}  // namespace

DeviceMemory allocate_device(std::size_t count, std::size_t element_bytes) {
  const std::size_t bytes = bytes_for(count, element_bytes);
  DeviceMemory memory;
  if (const cudaError_t status = cudaMalloc(memory.out(), bytes); status != cudaSuccess) {
    check(status, fmt::format("cudaMalloc of {} bytes", bytes).c_str());
  }
  return memory;
}

PinnedMemory allocate_pinned(std::size_t count, std::size_t element_bytes) {
  const std::size_t bytes = bytes_for(count, element_bytes);
  PinnedMemory memory;
  LB_CHECK(cudaHostAlloc(memory.out(), bytes, cudaHostAllocMapped));
  if (bytes > 0) std::memset(memory, 0xFF, bytes);
  return memory;
}

void fill_bytes(void* device, int byte, std::size_t bytes) {
  run_alone([&](cudaStream_t stream) {
    if (bytes > 0) LB_CHECK(cudaMemsetAsync(device, byte, bytes, stream));
  });
}

void copy_bytes(void* target, const void* source, std::size_t bytes) {
  run_alone([&](cudaStream_t stream) {
    if (bytes > 0) LB_CHECK(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, stream));
  });
}

template <class T>
void fill_random(T* device, std::size_t count, std::uint64_t seed) {
  run_alone([&](cudaStream_t stream) {
    kernels::fill_random(device, count, seed, stream);
    LB_CHECK(cudaGetLastError());
  });
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): T is a type.
#define LB_INSTANTIATE(T) template void fill_random(T*, std::size_t, std::uint64_t);
LB_FOR_EACH_ARITHMETIC_TYPE(LB_INSTANTIATE)

Verdict check_chunks(const void* device, std::size_t count, std::size_t element_bytes,
                     const ChunkCheck& check_chunk) {
  LB_CHECK(cudaDeviceSynchronize());
  int ordinal = 0;
  LB_CHECK(cudaGetDevice(&ordinal));
  const std::size_t per_chunk = std::max<std::size_t>(chunk_bytes / element_bytes, 1);
  const std::size_t threads = std::clamp<std::size_t>(
      std::min<std::size_t>(count / per_chunk, std::thread::hardware_concurrency()), 1,
      max_threads);
  const std::size_t slice_bytes = std::min(per_chunk, count) * element_bytes;
  // Pinning takes milliseconds, which only a large buffer repays.
  const bool pinned = count >= 32 * per_chunk;
  const PinnedBuffer<std::byte> pinned_slices{pinned ? threads * slice_bytes : 0};
  std::vector<std::byte> pageable_slices(pinned ? 0 : threads * slice_bytes);

  const auto check_part = [&](std::size_t part) -> Verdict {
    LB_CHECK(cudaSetDevice(ordinal));
    std::byte* slice =
        (pinned ? pinned_slices.data() : pageable_slices.data()) + part * slice_bytes;
    const std::size_t end = count * (part + 1) / threads;
    for (std::size_t first = count * part / threads; first < end; first += per_chunk) {
      const std::size_t length = std::min(per_chunk, end - first);
      const auto* source = static_cast<const std::byte*>(device) + first * element_bytes;
      LB_CHECK(cudaMemcpy(slice, source, length * element_bytes, cudaMemcpyDeviceToHost));
      if (Verdict verdict = check_chunk(slice, first, length); !verdict.ok()) return verdict;
    }
    return {};
  };
  std::vector<std::future<Verdict>> others;
  for (std::size_t part = 1; part < threads; ++part) {
    others.push_back(std::async(std::launch::async, check_part, part));
  }
  Verdict first_problem = check_part(0);
  for (auto& other : others) {
    if (Verdict verdict = other.get(); first_problem.ok()) first_problem = std::move(verdict);
  }
  return first_problem;
}

Verdict mismatch(std::size_t index, long double found, long double expected) {
  return {fmt::format("element {} is {:.19g}, expected {:.19g}", index, found, expected)};
}

}  // namespace launchbench::detail

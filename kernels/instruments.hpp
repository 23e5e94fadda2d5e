// The kernels that the harness itself needs. Like every launcher here, these only enqueue:
// the caller checks cudaGetLastError, outside the timed region.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

// clang-format off
#define LB_FOR_EACH_ARITHMETIC_TYPE(APPLY)                                              \
  APPLY(bool) APPLY(char) APPLY(signed char) APPLY(unsigned char) APPLY(short)          \
  APPLY(unsigned short) APPLY(int) APPLY(unsigned) APPLY(long) APPLY(unsigned long)     \
  APPLY(long long) APPLY(unsigned long long) APPLY(float) APPLY(double)
// clang-format on

namespace launchbench::kernels {

/// Lives in pinned host memory.
struct GateState {
  volatile unsigned opened;     ///< The host writes a ticket here to open the gate.
  volatile unsigned timed_out;  ///< The kernel writes its ticket here when it gives up.
};
void gate(GateState* state, unsigned ticket, std::uint64_t timeout_ns, cudaStream_t stream);
const void* gate_function();

/// Writes the smallest step that the global timer makes.
void measure_tick(std::uint64_t* step_ns, cudaStream_t stream);

/// Writes the SM clock in MHz, measured against the global timer.
void measure_sm_clock(double* mhz, cudaStream_t stream);

/// Runs for this long, and writes the longest time for which it was kept from running. A GPU gives
/// each process that has work a turn of a millisecond or two, so another one's work shows in that.
void measure_longest_pause(std::uint64_t length_ns, double* pause_ns, cudaStream_t stream);

/// Reads `bytes` of zeros, which leaves L2 full of clean lines that nothing else wants.
void read_through(const void* zeros, std::size_t bytes, cudaStream_t stream);

/// Stores every byte again, as it is, which leaves L2 as the kernel that made the data would.
void rewrite(void* data, std::size_t bytes, cudaStream_t stream);

/// Runs a few waves of blocks that end in an order that `seed` sets, and touch no memory.
void stir_scheduler(int multiprocessors, std::uint64_t seed, cudaStream_t stream);

/// Reads `bytes` of zeros this many times over, past L1, as fast as the GPU can.
void read_repeatedly(const void* zeros, std::size_t bytes, int times, cudaStream_t stream);
/// `bytes` is a multiple of 16.
void copy_through(const void* from, void* to, std::size_t bytes, cudaStream_t stream);

template <class T>
void fill_random(T* values, std::size_t count, std::uint64_t seed, cudaStream_t stream);

}  // namespace launchbench::kernels

// Kernels of known length, which count their runs.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace launchbench::kernels {

using Count = unsigned long long;

/// One thread waits `length_ns` on the global timer, and adds one to `*count` unless it is null.
void spin(std::uint64_t length_ns, Count* count, cudaStream_t stream);
/// Its address, for launches through the API. Parameters: (std::uint64_t, Count*).
const void* spin_function();
/// The same, written for programmatic dependent launch: the next kernel may start early.
const void* dependent_spin_function();

/// Spins, then writes `value` to `flag` in pinned host memory.
void spin_then_signal(std::uint64_t length_ns, Count* count, volatile unsigned* flag,
                      unsigned value, cudaStream_t stream);

}  // namespace launchbench::kernels

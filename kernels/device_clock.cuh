#pragma once

#include <cstdint>

namespace launchbench::kernels {

__device__ inline std::uint64_t global_ns() {
  std::uint64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__device__ inline void spin_for(std::uint64_t length_ns) {
  if (length_ns == 0) return;
  const std::uint64_t start = global_ns();
  while (global_ns() - start < length_ns) {
  }
}

}  // namespace launchbench::kernels

#pragma once

#include <cstdint>
#include <string>

namespace launchbench {

/// What a worker learnt about one GPU.
struct Device {
  int index{0};
  std::string name{};
  std::string uuid{};
  int capability{0};  ///< 90 for compute capability 9.0.
  int sm_count{0};
  int sm_clock_mhz{0};
  std::uint64_t memory_bytes{0};
  std::uint64_t l2_bytes{0};
  double peak_gb_s{0};
  int max_threads_per_block{0};
  int max_threads_per_sm{0};
  int max_shared_bytes_per_block{0};  ///< With the opt-in.
  std::string driver{};
  std::string driver_cuda{};  ///< The newest CUDA version that the driver supports.
  std::string problem{};      ///< Why this binary cannot use it, when that was checked.

  /// Resident warps as a share of the most that an SM holds. A partly filled warp counts whole.
  [[nodiscard]] double occupancy_percent(int blocks_per_sm, std::uint64_t block_threads) const {
    const std::uint64_t warps = (block_threads + 31) / 32;
    return 100.0 * blocks_per_sm * static_cast<double>(32 * warps) / max_threads_per_sm;
  }
};

}  // namespace launchbench

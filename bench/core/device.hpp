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
  double peak_gb_s{0};  ///< 0 where it is unknown.
  int max_threads_per_block{0};
  int max_threads_per_sm{0};
  int max_shared_bytes_per_block{0};  ///< With the opt-in.
  std::string driver{};
  std::string driver_cuda{};  ///< The newest CUDA version that the driver supports.
  std::string problem{};      ///< Why this binary cannot use it, when that was checked.
  /// The step of the GPU's timestamps; 0 until a context has measured it. Files that lack it
  /// mean 32 ns.
  double tick_ns{32};
  bool sees_sharing{true};  ///< Whether another process on the GPU would be noticed.

  /// A kernel that waits on the timer can fall short by a tick, which must be a small part of it.
  [[nodiscard]] bool can_spin_for(double length_ns) const {
    return length_ns == 0 || length_ns >= 4 * tick_ns;
  }

  /// Resident warps as a share of the most that an SM holds. A partly filled warp counts whole.
  [[nodiscard]] double occupancy_percent(int blocks_per_sm, std::uint64_t block_threads) const {
    const std::uint64_t warps = (block_threads + 31) / 32;
    return 100.0 * blocks_per_sm * static_cast<double>(32 * warps) / max_threads_per_sm;
  }
};

}  // namespace launchbench

// Random inputs that the host and the GPU can each compute, so a reference needs no copy of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#ifdef __CUDACC__
#define LB_HOST_DEVICE __host__ __device__
#else
#define LB_HOST_DEVICE
#endif

namespace launchbench {

/// Element `index` of the sequence `seed`: any value of an integer type, or a real in [-1, 1).
template <class T>
LB_HOST_DEVICE constexpr T random_value(std::uint64_t seed, std::size_t index) {
  // The SplitMix64 finaliser, over a counter.
  std::uint64_t bits = (index + 1) * 0x9E3779B97F4A7C15ULL + seed * 0xD1B54A32D192ED03ULL;
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9ULL;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBULL;
  bits ^= bits >> 31U;
  if constexpr (std::is_same_v<T, bool>) {
    return (bits & 1U) != 0;
  } else if constexpr (std::is_floating_point_v<T>) {
    // 24 bits convert exactly, so no rounding mode can tell the two sides apart.
    return static_cast<T>(static_cast<std::int32_t>(bits >> 40U) - (1 << 23)) / T{1 << 23};
  } else {
    return static_cast<T>(bits);
  }
}

}  // namespace launchbench

#pragma once

#include <array>
#include <cstdint>

namespace launchbench {

/// Extents in x, y and z.
using Shape = std::array<std::int64_t, 3>;

inline std::int64_t volume_of(const Shape& shape) {
  return shape[0] * shape[1] * shape[2];
}

/// How one launch lays out its threads.
struct LaunchShape {
  Shape grid{1, 1, 1};
  Shape block{1, 1, 1};
  Shape cluster{};               ///< Zeros without one.
  std::int64_t shared_bytes{0};  ///< Dynamic shared memory, for each block.

  bool operator==(const LaunchShape&) const = default;
};

}  // namespace launchbench

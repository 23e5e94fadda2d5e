#pragma once

#include <string_view>

#include "tune/job/types.hpp"

namespace launchbench::tune {

inline constexpr std::size_t max_npy_bytes = std::size_t{8} << 30U;
inline constexpr std::size_t max_npy_header_bytes = 65536;

/// The values of a NumPy .npy file, in C order, converted to `wanted`. Throws UsageError for a
/// malformed file, NaN, or a value that `wanted` cannot hold.
Bytes decode_npy(std::string_view file, Scalar wanted);

}  // namespace launchbench::tune

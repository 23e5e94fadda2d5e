// NumPy's files: an array as .npy, or an archive of those as .npz.
#pragma once

#include <string>
#include <string_view>

#include "os/files.hpp"
#include "tune/job/types.hpp"

namespace launchbench::tune {

inline constexpr std::size_t max_npy_bytes = std::size_t{8} << 30U;
inline constexpr std::size_t max_npy_header_bytes = 65536;

/// The values of a NumPy .npy file, in C order, converted to `wanted`. Throws UsageError for a
/// malformed file, NaN, or a value that `wanted` cannot hold.
Bytes decode_npy(std::string_view file, Scalar wanted);

inline bool is_npz(std::string_view contents) {
  return contents.starts_with("PK");
}

/// The .npy file of the array `name` in a NumPy .npz archive; of its only array when `name` is
/// empty. Throws UsageError.
std::string array_in_npz(const fs::path& path, const std::string& name);

}  // namespace launchbench::tune

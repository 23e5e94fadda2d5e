#pragma once

#include <string>
#include <string_view>

namespace launchbench::tune {

inline bool is_npz(std::string_view file) {
  return file.starts_with("PK");
}

/// The .npy file of the array `name` in a NumPy .npz archive; of its only array when `name` is
/// empty. Throws UsageError.
std::string array_in_npz(std::string_view archive, const std::string& name);

}  // namespace launchbench::tune

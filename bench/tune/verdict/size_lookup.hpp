// Which configuration to use at a size that was not swept.
#pragma once

#include "tune/verdict/across_sizes.hpp"

namespace launchbench::tune {

struct LookupEntry {
  SizeBounds sizes{};
  std::size_t row{0};  ///< The configuration, as it was timed at a swept size nearby.
};

/// In the order of the sizes. A swept size gets its winner. With `is_of_own`, libraries are left
/// out, and the result is empty if the job has none or some size has nothing else.
std::vector<LookupEntry> lookup_of(const Standings& standings, const SizeFamily& family,
                                   bool is_of_own = false);

}  // namespace launchbench::tune

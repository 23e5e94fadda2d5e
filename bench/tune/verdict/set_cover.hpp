#pragma once

#include <set>
#include <vector>

namespace launchbench::tune {

/// The indices of the fewest sets that hold all that any of them holds. Where that takes too long
/// to prove, it gives the fewest that it found.
std::vector<std::size_t> smallest_cover(const std::vector<std::set<std::size_t>>& sets);

}  // namespace launchbench::tune

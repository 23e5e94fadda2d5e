// Cuts a lane's calls into bursts: the work from one wait to the next. A step is one burst or a
// few.
#pragma once

#include "steps/lanes.hpp"

namespace launchbench::steps {

/// In calls. A model's layers repeat within a step, but are shorter than this.
inline constexpr std::size_t longer_than_a_layer = 100;

struct Burst {
  std::uint32_t first{0};  ///< A position in the lane's calls.
  std::uint32_t end{0};
  std::uint64_t exact{0};  ///< Equal for the same work in the same sizes.
  /// The same for the part up to its first wait, and where that ends. A program's last burst often
  /// goes on to read the results back.
  std::uint64_t exact_until_wait{0};
  std::uint32_t end_of_wait{0};
  /// Equal for nearly the same kernels, as when a library picks some of them by size.
  std::uint64_t alike{0};
  bool has_kernel{false};
  bool follows_a_hole{false};  ///< The calls before it were only counted.
  bool is_cut_short{false};    ///< By such a hole, at either end.
};

/// A long stretch without a wait is cut where it repeats.
std::vector<Burst> bursts_of(const timeline::Timeline& timeline, const Lane& lane);

/// For each of the lane's calls, whether calls that were only counted lie just before it.
std::vector<bool> holes_before(const timeline::Timeline& timeline, const Lane& lane);

}  // namespace launchbench::steps

// From the GPU's start and end times to the time of a call. Pure arithmetic.
#pragma once

#include <cstdint>
#include <vector>

namespace launchbench::cupti {

/// One kernel, copy or memset.
struct Span {
  std::uint64_t start_ns{0};
  std::uint64_t end_ns{0};
  std::uint32_t correlation{0};  ///< The number of the API call that launched it.
};

struct Batch {
  std::vector<Span> spans{};
  std::size_t dropped{0};  ///< Records that were lost or have no times.
};

/// The time during which at least one span is running.
double busy_ns(std::vector<Span> spans);
/// The busy time of what was launched between each pair of marks. Throws when records were dropped
/// or a pair has none.
std::vector<double> times_between(const Batch& batch, const std::vector<std::uint32_t>& marks);

}  // namespace launchbench::cupti

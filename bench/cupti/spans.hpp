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

struct CallTime {
  double busy_ns{0};
  double whole_ns{0};  ///< From the first start to the last end.
  std::size_t operations{0};

  bool operator==(const CallTime&) const = default;
};

/// The time during which at least one span is running.
double busy_ns(std::vector<Span> spans);
/// The times of what was launched between each pair of marks. Throws when records were dropped
/// or a pair has none.
std::vector<CallTime> times_between(const Batch& batch, const std::vector<std::uint32_t>& marks);

}  // namespace launchbench::cupti

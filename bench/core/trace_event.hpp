#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace launchbench {

/// The NVTX range around each launch of a profiled case is this, followed by the case's name.
inline constexpr std::string_view launch_range_prefix = "launch ";

/// One bar of a timeline, on the CLOCK_REALTIME scale that CUPTI uses.
struct TraceEvent {
  std::string name{};
  std::string category{};  ///< "range", "api" or "gpu".
  std::string track{};
  std::int64_t start_ns{0};
  std::int64_t end_ns{0};
  std::uint32_t correlation{0};  ///< Ties GPU work to the call that launched it.
  std::string site{};            ///< The line of the program that made that call, if known.
};

}  // namespace launchbench

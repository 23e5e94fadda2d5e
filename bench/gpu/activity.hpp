// CUPTI activity records: the GPU's own start and end times, as Nsight Systems reads them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/trace_event.hpp"

namespace launchbench::activity {

/// One kernel, copy or memset.
struct Span {
  std::uint64_t start_ns{0};
  std::uint64_t end_ns{0};
  std::uint32_t correlation{0};  ///< The number of the API call that launched it.
};

/// Turns recording on for the rest of the process. Returns why it cannot be, or an empty text.
const std::string& start();
bool started();
/// Also keeps named events, API calls included, for take_timeline. Call after start.
void keep_timeline();

/// A number above that of every API call so far, and below that of every later one.
std::uint32_t next_correlation();

struct Batch {
  std::vector<Span> spans{};
  std::size_t dropped{0};  ///< Records that were lost or have no times.
};
/// Everything since the last call. The device must be idle.
Batch take();
std::vector<TraceEvent> take_timeline();

/// The time during which at least one span is running.
double busy_ns(std::vector<Span> spans);
/// The busy time of what was launched between each pair of marks from next_correlation. Throws
/// when records were dropped or a pair has none.
std::vector<double> times_between(const Batch& batch, const std::vector<std::uint32_t>& marks);

}  // namespace launchbench::activity

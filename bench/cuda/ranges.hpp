// A copy of the NVTX ranges, for a timeline made without a profiler.
#pragma once

#include <vector>

#include "core/trace_event.hpp"

namespace launchbench {

void start_recording_ranges();
/// The ranges of this thread that have ended since the last call.
std::vector<TraceEvent> take_recorded_ranges();

}  // namespace launchbench

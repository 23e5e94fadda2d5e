// From a profiler's events to a timeline.
#pragma once

#include "timeline/traces/events.hpp"

namespace launchbench::timeline {

/// `step_range` names the range that marks each step. Without one, PyTorch's own marks do, if the
/// trace has them. Throws UsageError.
Timeline assemble(TraceEvents events, const std::string& step_range);

}  // namespace launchbench::timeline

// Reads the JSON of PyTorch's profiler, in its spellings since 2021.
#pragma once

#include "timeline/traces/trace_file.hpp"

namespace launchbench::timeline {

/// Throws UsageError.
TraceEvents read_pytorch_trace(TraceFile& file);

}  // namespace launchbench::timeline

// Whether a gate and two events on one stream take in all of a call's work.
//
// A stream's number in a record does not tell. The branches and loops of a graph run on streams of
// the driver's own, and a call may fork to another stream and join it again.
#pragma once

#include "cupti/recorder.hpp"
#include "launchbench/work.hpp"
#include "timing/gpu_context.hpp"

namespace launchbench {

/// Makes a few calls of work that is already warm. False if the gate cannot hold them.
bool stream_covers(const Work& work, GpuContext& gpu, cupti::Recorder& recorder);

}  // namespace launchbench

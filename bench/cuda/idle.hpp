// Work that must find the device idle, and leave it so.
#pragma once

#include "launchbench/cuda.hpp"
#include "launchbench/work.hpp"

namespace launchbench {

/// Waits for the whole device, and throws for an error of any earlier launch.
void finish_device(SourceLine where = SourceLine::current());

/// Throws std::logic_error if a graph is being captured from this stream, or from one that it is
/// ordered with. A wait would spoil that capture.
void require_no_capture(cudaStream_t stream);

/// Runs a step of set-up or checking with the device idle before and after it.
void run_alone(const StreamCall& enqueue);

/// While one lives, run_alone uses this stream of the current device rather than the default one.
/// A worker gives the stream that it times, since launches on a second stream slow the context.
class SetUpStream {
 public:
  explicit SetUpStream(cudaStream_t stream);
  SetUpStream(const SetUpStream&) = delete;
  SetUpStream& operator=(const SetUpStream&) = delete;
  ~SetUpStream();
};

}  // namespace launchbench

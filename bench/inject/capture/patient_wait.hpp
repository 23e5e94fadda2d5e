// A capture needs the GPU idle, but the program's kernels may be waiting for a launch that the
// capture holds back, as a collective does. So the wait has an end.
#pragma once

#include <cuda.h>

#include <stdexcept>

namespace launchbench::inject {

struct NeverIdle : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Waits for all work of the current context. `longest_s` is 0 for the default limits. Throws
/// NeverIdle once one has passed, and std::runtime_error after a fault.
void wait_for_the_gpu(CUstream own_stream, double longest_s);
/// The same for one stream, with the default limit.
void wait_for_the_stream(CUstream stream);

}  // namespace launchbench::inject

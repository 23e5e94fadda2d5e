// A capture needs the GPU idle, but the program's kernels may be waiting for a launch that the
// capture holds back, as a collective does. So the wait has an end.
#pragma once

#include <cuda.h>

namespace launchbench::inject {

/// Waits for all work of the current context. `longest_s` is 0 for the default limits. Throws
/// std::runtime_error once one has passed, or after a fault.
void wait_for_the_gpu(CUstream own_stream, double longest_s);

}  // namespace launchbench::inject

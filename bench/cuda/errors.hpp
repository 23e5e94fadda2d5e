#pragma once

#include "launchbench/cuda.hpp"

namespace launchbench {

/// A call needs more memory, a newer driver or a feature that the GPU lacks. The case is skipped.
class BeyondThisMachine : public CudaError {
  using CudaError::CudaError;
};

/// The runtime and the driver give these errors the same numbers.
bool is_beyond_this_machine(cudaError_t status);

}  // namespace launchbench

#pragma once

#include "launchbench/cuda.hpp"

namespace launchbench {

/// Times a chain of kernels between cases. A run of launches on a second stream adds
/// about 0.18 us to every later kernel on an H100 or H200, and would leak into the next case.
class SlowdownWatch {
 public:
  /// Takes the first reading.
  explicit SlowdownWatch(cudaStream_t stream);

  /// Whether the context is now clearly slower than at its best.
  bool has_slowed();

 private:
  double read_ns();

  cudaStream_t stream_;
  GraphExec chain_;
  Event start_{make_event()};
  Event stop_{make_event()};
  double best_ns_;
};

}  // namespace launchbench

#pragma once

#include <vector>

#include "cuda/driver.hpp"
#include "launchbench/trial.hpp"
#include "tune/job/job.hpp"

namespace launchbench::tune {

/// A kernel's parameters, with the addresses of its buffers written into them.
class BoundParameters {
 public:
  BoundParameters(const Job& job, const std::vector<void*>& addresses);
  BoundParameters(BoundParameters&&) = default;
  BoundParameters(const BoundParameters&) = delete;

  void** pointers() { return pointers_.data(); }

 private:
  std::vector<std::vector<std::uint8_t>> values_;
  std::vector<void*> pointers_;
};

/// A job's kernel in this worker's context, with its variables filled.
class LoadedKernel {
 public:
  /// Skips the trial when the configuration is beyond a limit, and reports the kernel's resources.
  LoadedKernel(const Job& job, Trial& trial);

  void fill_variables() const;
  /// Whether a launch has changed what fill_variables wrote.
  [[nodiscard]] bool changed_a_variable() const;
  void launch(BoundParameters& parameters, cudaStream_t stream) const;

 private:
  [[nodiscard]] int attribute(CUfunction_attribute which) const;

  const Job& job_;
  Module module_;
  CUfunction function_;
  std::vector<std::pair<void*, Bytes>> variables_;  ///< Each address, and what it is set to.
};

}  // namespace launchbench::tune

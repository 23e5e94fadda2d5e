#pragma once

#include <vector>

#include "core/device.hpp"
#include "cuda/driver.hpp"
#include "launchbench/trial.hpp"
#include "tune/device/region.hpp"
#include "tune/job/job.hpp"

namespace launchbench::tune {

/// A kernel's parameters, with the addresses of its buffers written into them.
class BoundParameters {
 public:
  BoundParameters(const Launch& launch, const std::vector<void*>& addresses);
  BoundParameters(BoundParameters&&) = default;
  BoundParameters(const BoundParameters&) = delete;

  void** pointers() { return pointers_.data(); }

 private:
  std::vector<std::vector<std::uint8_t>> values_;
  std::vector<void*> pointers_;
};

/// A kernel in this worker's context, with the variables that --set names filled.
class LoadedKernel {
 public:
  /// Ends the case as skipped when the launch is beyond a limit.
  LoadedKernel(const Launch& launch, const Device& device);

  /// Adds its registers, occupancy and the like to the trial's metrics.
  void report_resources(Trial& trial) const;
  /// Each variable that it could change, with its present contents as the initial ones.
  std::vector<Region> remember_variables();
  void launch(BoundParameters& parameters, cudaStream_t stream) const;

 private:
  [[nodiscard]] int attribute(CUfunction_attribute which) const;
  [[nodiscard]] int threads() const;
  [[nodiscard]] std::int64_t shared_bytes() const;

  const Launch& launch_;
  Module module_;
  CUfunction function_;
  std::vector<DeviceBuffer<char>> remembered_;
};

}  // namespace launchbench::tune

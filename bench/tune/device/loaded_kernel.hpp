#pragma once

#include <vector>

#include "cuda/driver.hpp"
#include "tune/device/loaded_code.hpp"

namespace launchbench::tune {

class LoadedKernel : public LoadedCode {
 public:
  /// Ends the case as skipped when the launch is beyond a limit.
  LoadedKernel(const Launch& launch, const Device& device);

  void launch(BoundParameters& parameters, cudaStream_t stream) const override;
  void report_resources(Trial& trial) const override;
  [[nodiscard]] std::span<char> variable(const std::string& symbol) const override;

 private:
  void add_cluster();
  void make_cooperative(const Device& device);
  [[nodiscard]] CUlaunchConfig configuration(cudaStream_t stream) const;
  [[nodiscard]] int attribute(CUfunction_attribute which) const;
  [[nodiscard]] int threads() const;
  [[nodiscard]] int resident_blocks() const;
  [[nodiscard]] std::int64_t shared_bytes() const;

  const Launch& launch_;
  Module module_;
  CUfunction function_;
  std::vector<CUlaunchAttribute> attributes_;
};

}  // namespace launchbench::tune

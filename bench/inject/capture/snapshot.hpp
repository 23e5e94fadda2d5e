// Writes one launch into a folder, from inside the call that makes it.
#pragma once

#include <set>

#include "inject/capture/format.hpp"
#include "inject/capture/loaded_modules.hpp"
#include "inject/launch_call.hpp"

namespace launchbench::inject {

/// Everything throws std::runtime_error, with a way round where there is one.
class Snapshot {
 public:
  /// Before the launch. It waits for the GPU. `textures` are the program's handles of such objects.
  Snapshot(fs::path folder, const std::string& symbol, const LaunchCall& launch,
           const LoadedModules& modules, const std::set<std::uint64_t>& textures,
           const capture_format::CaptureOrders& orders);

  /// After the launch. It waits for the GPU. The folder then lacks only the manifest.
  capture_format::Capture finish() &&;

 private:
  void take_code(const LoadedModules& modules, CUfunction function);
  void require_within(std::uint64_t most_bytes) const;
  /// Gives `visit` each chunk of the allocations and then of the variables.
  template <class Visit>
  void read_memory(const Visit& visit);

  fs::path folder_;
  CUstream stream_;
  double longest_wait_s_;
  capture_format::Capture capture_;
};

}  // namespace launchbench::inject

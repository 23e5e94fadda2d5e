// Writes one launch into a folder, from inside the call that makes it.
#pragma once

#include <set>

#include "inject/launch_call.hpp"
#include "inject/loaded_modules.hpp"

namespace launchbench::inject {

/// The handle that the driver's queries take. Asking for it loads the code, if that was put off.
CUfunction function_of(const LaunchCall& launch);

struct Surroundings {
  const LoadedModules& modules;
  const std::set<std::uint64_t>& textures;
  std::uint64_t most_bytes;
};

/// Everything throws std::runtime_error, with a way round where there is one.
class Snapshot {
 public:
  /// Before the launch. It waits for the GPU.
  Snapshot(fs::path folder, const std::string& symbol, const LaunchCall& launch,
           const Surroundings& surroundings);

  /// After the launch. It waits for the GPU, and leaves the folder complete.
  void finish();

 private:
  void take_attributes(const LaunchCall& launch, CUfunction function);
  void take_code(const LoadedModules& modules, CUfunction function);
  void require_within(std::uint64_t most_bytes) const;
  /// Gives `visit` each chunk of the allocations and then of the variables.
  template <class Visit>
  void read_memory(const Visit& visit);

  fs::path folder_;
  record::Capture capture_;
};

}  // namespace launchbench::inject

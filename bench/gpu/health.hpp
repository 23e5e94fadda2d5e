#pragma once

#include <future>
#include <optional>
#include <set>
#include <string>

#include "core/warning.hpp"
#include "os/clock.hpp"
#include "os/shared_library.hpp"

namespace launchbench {

/// Watches for throttling and for other processes through NVML. It only reads, and says nothing
/// where NVML is missing.
class Health {
 public:
  /// Starts NVML in the background, beside the creation of the context.
  explicit Health(const std::string& uuid);

  /// Returns once NVML has started, so that it cannot disturb a measurement.
  void wait() const { nvml_.wait(); }
  const std::set<Warning>& warnings();

 private:
  struct Nvml {
    SharedLibrary library;
    void* device;
  };

  std::shared_future<std::optional<Nvml>> nvml_;
  std::optional<Clock::time_point> read_at_;
  std::set<Warning> warnings_;
};

}  // namespace launchbench

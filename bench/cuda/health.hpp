#pragma once

#include <functional>
#include <future>
#include <optional>
#include <set>
#include <string>

#include "core/warning.hpp"
#include "os/clock.hpp"

namespace launchbench {

/// Watches for throttling and for other processes through NVML. It only reads.
class Health {
 public:
  /// Starts NVML in the background, beside the creation of the context.
  explicit Health(const std::string& uuid);

  /// Whether NVML lists this process, which must have a context. Where it does not, as in some
  /// containers, it would not list another either. Waits for NVML to start.
  [[nodiscard]] bool sees_sharing() const { return count_processes() > 0; }
  /// A process that only holds a context, such as an open notebook, does not share the GPU. So
  /// where NVML lists another, `is_interrupted` is asked whether our own work has to take turns.
  const std::set<Warning>& warnings(const std::function<bool()>& is_interrupted);
  /// The GPU's count since the driver started, if it keeps one. Any thread may ask.
  [[nodiscard]] std::optional<double> energy_joules() const;

 private:
  // Declared here because some toolkits ship no nvml.h. Each returns 0 on success.
  using ThrottleReasons = int(void* device, unsigned long long* reasons);
  using ListProcesses = int(void* device, unsigned* count, void* details);
  using ReadEnergy = int(void* device, unsigned long long* millijoules);
  struct Nvml {
    void* device;
    ThrottleReasons* throttle_reasons;
    ListProcesses* list_processes;
    ReadEnergy* read_energy;
  };

  static std::optional<Nvml> open_nvml(const std::string& uuid);
  [[nodiscard]] unsigned count_processes() const;

  std::shared_future<std::optional<Nvml>> nvml_;
  std::optional<Clock::time_point> read_at_;
  std::optional<Clock::time_point> shared_at_;
  std::set<Warning> warnings_;
};

}  // namespace launchbench

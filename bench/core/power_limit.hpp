// When a lasting load has shown its time. The rule sees only numbers.
//
// A heavy kernel runs at boost clocks for some tens of milliseconds, which is all that sampling
// takes. Then the power limit lowers the clock, and a running program gets the longer time.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "launchbench/measurement.hpp"

namespace launchbench {

/// The names of the two metrics.
inline constexpr const char* sustained_metric = "sustained_ns";
inline constexpr const char* joules_metric = "joules_per_call";

/// Whether a lasting load is worth trying. `bytes_moved` and `peak_gb_s` are 0 when unknown.
bool may_be_heavy(double call_ns, double bytes_moved, double peak_gb_s);

/// Whether nearly all of a call's time is in copies, or in the kernels with which frameworks
/// stream through memory. That tells a memory-bound call whose bytes are unknown.
bool only_moves_memory(const std::vector<KernelTime>& kernels);

/// Calls that were made back to back.
struct LoadBatch {
  double end_s{0};  ///< Since the load began.
  double call_ns{0};
  double clock_mhz{0};  ///< Just after it.
};

class LoadWatch {
 public:
  enum class Step : std::uint8_t {
    probing,   ///< The load goes on, to see whether the clock drops.
    settling,  ///< It goes on until the time is steady.
    settled,
    needless,  ///< The clock holds, or the calls do not keep the GPU busy.
  };

  /// `burst_ns` is a call's time at `boost_mhz`. With `insists`, a clock that holds does not end
  /// it.
  LoadWatch(double burst_ns, double boost_mhz, bool insists)
      : burst_ns_{burst_ns}, boost_mhz_{boost_mhz}, is_limited_{insists} {}

  Step add(const LoadBatch& batch);
  /// These two are for once it has settled. The time is the mean of the batches since then.
  [[nodiscard]] double sustained_ns() const;
  [[nodiscard]] double steady_since_s() const;

 private:
  [[nodiscard]] bool leaves_gpu_idle(const LoadBatch& batch) const;
  [[nodiscard]] double mean_ns(double from_s, double to_s) const;

  double burst_ns_;
  double boost_mhz_;
  bool is_limited_;
  std::vector<LoadBatch> batches_;
};

/// The moment at which the GPU's energy counter was seen to step, and its new value.
struct EnergyStep {
  double at_s{0};
  double joules{0};
};

/// Between the first and the last step from that moment on. Nothing if there are too few.
std::optional<double> mean_watts(const std::vector<EnergyStep>& steps, double from_s);

}  // namespace launchbench

// The five timers, behind one interface. When to stop is the sampler's business.
#pragma once

#include <memory>
#include <vector>

#include "cupti/recorder.hpp"
#include "launchbench/measurement.hpp"
#include "timing/runner.hpp"

namespace launchbench {

class Stopwatch {
 public:
  virtual ~Stopwatch() = default;

  /// Appends up to `count` times of one call, and leaves the device idle.
  virtual void take(std::size_t count, std::vector<double>& samples_ns) = 0;
  /// Adds the timer's own metrics and warnings.
  virtual void annotate(Measurement& /*measurement*/) const {}
  [[nodiscard]] virtual double resolution_ns() const { return 0; }
  [[nodiscard]] virtual std::size_t calls_per_sample() const { return 1; }
};

std::unique_ptr<Stopwatch> kernel_stopwatch(Runner& runner, cupti::Recorder& recorder,
                                            const Estimate& estimate, const MeasureOptions& options,
                                            bool gated);
std::unique_ptr<Stopwatch> event_stopwatch(Runner& runner, const Estimate& estimate, bool gated);
/// Throws when the work cannot be captured.
std::unique_ptr<Stopwatch> graph_stopwatch(Runner& runner, const Estimate& estimate, bool gated);
std::unique_ptr<Stopwatch> enqueue_stopwatch(Runner& runner, const Estimate& estimate);
std::unique_ptr<Stopwatch> host_stopwatch(Runner& runner);

}  // namespace launchbench

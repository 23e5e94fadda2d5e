// The step that every way of measuring ends in: sample by the stop rule, and note the conditions.
#pragma once

#include <functional>

#include "core/sampler.hpp"
#include "launchbench/session.hpp"

namespace launchbench {

struct SampleSource {
  TakeSamples take{};
  double cost_ns{0};  ///< Of one sample; it sizes the first batch.
  double resolution_ns{0};
  double operations{1};  ///< In one sample.
};

/// Adds the samples to `measurement`. Where there is a `gpu`, it is watched meanwhile.
void take_samples(const SampleSource& source, const MeasureOptions& options, GpuContext* gpu,
                  Measurement& measurement);
/// Computes the median, its interval and the rest from the samples.
void add_statistics(Measurement& measurement);

/// For a callable that returns its own time. `gpu` may be null.
Measurement measure_own_samples(const std::function<double()>& sample,
                                const MeasureOptions& options, GpuContext* gpu);
/// The same, with no warm-up and one sample.
Measurement measure_one_sample(const std::function<double()>& sample, Timer timer);
/// Times batches of a host call. `loop` makes as many calls as it is told. `gpu` may be null.
Measurement measure_host_loop(const std::function<void(std::size_t)>& loop,
                              const MeasureOptions& options, GpuContext* gpu);

}  // namespace launchbench

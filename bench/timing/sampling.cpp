#include "timing/sampling.hpp"

#include <algorithm>
#include <cmath>

#include "core/build_info.hpp"
#include "core/summary.hpp"
#include "core/unshared_batches.hpp"
#include "cuda/attached_tool.hpp"
#include "os/core_clock.hpp"
#include "timing/gpu_context.hpp"

namespace launchbench {
namespace {

// A tool can take a second over each launch, and its user wants a short trace.
constexpr std::size_t samples_under_a_tool = 10;
// Long enough for the two clock readings to vanish in it.
constexpr double host_batch_ns = 20'000;
// Ends the search for that length when the compiler has removed the call.
constexpr std::size_t max_host_batch = 1U << 20U;
// Fewer may be the driver's own housekeeping.
constexpr double least_wakeups_noted = 0.02;

StopRule stop_rule_for(const MeasureOptions& options, double resolution_ns) {
  StopRule rule{.budget_s = options.budget_s,
                .resolution_ns = resolution_ns,
                .fixed_samples = options.samples,
                .settles_after_share = options.settles_after_share,
                .stretches_budget = options.stretches_budget};
  if (rule.fixed_samples == 0 && attached_tool()) rule.fixed_samples = samples_under_a_tool;
  rule.required_samples = std::max(rule.required_samples, options.min_samples);
  return rule;
}

void sample_on_the_host(const StopRule& rule, const SampleSource& source,
                        Measurement& measurement) {
  long sleeps = 0;
  double operations = 0;
  const TakeSamples take_and_count_sleeps = [&](std::size_t count, std::vector<double>& samples) {
    sleeps -= sleeps_so_far();
    source.take(count, samples);
    sleeps += sleeps_so_far();
    operations += static_cast<double>(count) * source.operations;
  };
  // A fixed number of samples is also that of the calls in a trace. And whoever holds a thread on
  // one core may be measuring how it shares that core, which our tests of it would change.
  const bool may_move = rule.fixed_samples == 0 && !real_cores().others().empty();
  const Seconds sample_length{source.cost_ns * 1e-9};
  thread_local CoreFinder finder{real_cores()};
  UnsharedBatches batches{finder, take_and_count_sleeps, sample_length, Seconds{rule.budget_s}};
  const TakeSamples take =
      may_move ? std::bind_front(&UnsharedBatches::take, &batches) : take_and_count_sleeps;
  measurement.stop_reason = sample(rule, sample_length.count(), take, measurement.samples_ns,
                                   [&] { return batches.seconds_aside(); });

  if (!build_info().debug) measurement.metrics["host_clock_mhz"] = core_clock_mhz();
  if (may_move) measurement.metrics[shared_core_metric] = batches.shared_percent();
  const double wakeups = static_cast<double>(sleeps) / operations;
  if (wakeups >= least_wakeups_noted) measurement.metrics["wakeups_per_call"] = wakeups;
}

void note_gpu_conditions(GpuContext& gpu, double before_mhz, Measurement& measurement) {
  const double after_mhz = gpu.sm_clock_mhz();
  measurement.metrics["sm_clock_mhz"] = after_mhz;
  measurement.warnings.merge(clock_warnings(before_mhz, after_mhz, gpu.device().sm_clock_mhz));
  const auto& health = gpu.health_warnings();
  measurement.warnings.insert(health.begin(), health.end());
  if (launches_block()) measurement.warnings.insert(Warning::launch_blocking);
}

}  // namespace

void take_samples(const SampleSource& source, const MeasureOptions& options, GpuContext* gpu,
                  Measurement& measurement) {
  // The SM clock is read on both sides of the measured range, never within it.
  const bool watches = gpu != nullptr && !attached_tool();
  const double before_mhz = watches ? gpu->sm_clock_mhz() : 0;
  {
    const Range range{"measure"};
    const StopRule rule = stop_rule_for(options, source.resolution_ns);
    if (reads_gpu_clock(measurement.timer)) {
      measurement.stop_reason =
          sample(rule, source.cost_ns * 1e-9, source.take, measurement.samples_ns);
    } else {
      sample_on_the_host(rule, source, measurement);
    }
  }
  measurement.resolution_ns = source.resolution_ns;
  if (watches) note_gpu_conditions(*gpu, before_mhz, measurement);
  if (build_info().debug) measurement.warnings.insert(Warning::debug_build);
  if (const auto& tool = attached_tool()) {
    measurement.warnings.insert(Warning::tool_attached);
    measurement.note = "measured under " + *tool;
  }
}

void add_statistics(Measurement& measurement) {
  const Summary row = summarise({}, {{.samples_ns = measurement.samples_ns,
                                      .stop_reason = measurement.stop_reason,
                                      .resolution_ns = measurement.resolution_ns}});
  const Interval interval = row.interval.value_or(Interval{std::nan(""), std::nan("")});
  measurement.median_ns = row.median_ns;
  measurement.ci_low_ns = interval.low;
  measurement.ci_high_ns = interval.high;
  measurement.min_ns = row.min_ns;
  measurement.p99_ns = row.p99_ns;
  measurement.warnings.insert(row.warnings.begin(), row.warnings.end());
}

Measurement measure_own_samples(const std::function<double()>& sample,
                                const MeasureOptions& options, GpuContext* gpu) {
  Measurement measurement{.timer = options.timer};
  SampleSource source{.take = [&](std::size_t count, std::vector<double>& samples) {
    for (std::size_t i = 0; i < count; ++i) samples.push_back(sample());
    measurement.calls += count;
  }};
  {
    const Range range{"warmup"};
    std::vector<double> discarded;
    source.cost_ns = time_ns([&] { source.take(1, discarded); });
  }
  if (gpu != nullptr && reads_gpu_clock(options.timer))
    source.resolution_ns = gpu->device().tick_ns;
  take_samples(source, options, gpu, measurement);
  add_statistics(measurement);
  return measurement;
}

Measurement measure_one_sample(const std::function<double()>& sample, Timer timer) {
  Measurement measurement{.timer = timer, .calls = 1};
  const auto take = [&](std::size_t, std::vector<double>& samples) { samples.push_back(sample()); };
  take_samples({.take = take}, {.samples = 1}, nullptr, measurement);
  add_statistics(measurement);
  return measurement;
}

Measurement measure_host_loop(const std::function<void(std::size_t)>& loop,
                              const MeasureOptions& options, GpuContext* gpu) {
  Measurement measurement{.timer = Timer::host};
  std::size_t batch = 1;
  const auto time_batch = [&] {
    measurement.calls += batch;
    return time_ns([&] { loop(batch); });
  };
  SampleSource source{.take = [&](std::size_t count, std::vector<double>& samples) {
    for (std::size_t i = 0; i < count; ++i)
      samples.push_back(time_batch() / static_cast<double>(batch));
  }};
  {
    const Range range{"warmup"};
    time_batch();
    source.cost_ns = time_batch();
    while (source.cost_ns < host_batch_ns && batch < max_host_batch && options.samples == 0) {
      batch *= 2;
      source.cost_ns = time_batch();
    }
  }
  source.operations = static_cast<double>(batch);
  take_samples(source, options, gpu, measurement);
  measurement.metrics["calls_per_sample"] = static_cast<double>(batch);
  add_statistics(measurement);
  return measurement;
}

}  // namespace launchbench

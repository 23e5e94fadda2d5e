// A trial's ways to measure: warm up, choose the timer, sample, and note the conditions.
#include <algorithm>

#include "core/sampler.hpp"
#include "gpu/activity.hpp"
#include "gpu/attached_tool.hpp"
#include "gpu/errors.hpp"
#include "gpu/stopwatch.hpp"
#include "gpu/trial_state.hpp"

namespace launchbench {
namespace {

// A tool can take a second over each launch, and its user wants a short trace.
constexpr std::size_t launches_under_a_tool = 10;
// Long enough for the two clock readings to vanish in it.
constexpr double host_batch_ns = 20'000;

StopRule stop_rule_for(const TrialState& state, double resolution_ns) {
  StopRule rule{.budget_s = state.settings.budget_s,
                .resolution_ns = resolution_ns,
                .fixed_samples = state.settings.launches};
  if (rule.fixed_samples == 0 && attached_tool()) rule.fixed_samples = launches_under_a_tool;
  if (!state.settings.quick) {
    rule.required_samples = std::max(rule.required_samples, state.required_samples);
  }
  return rule;
}

void begin_measuring(TrialState& state) {
  if (!state.record.samples_ns.empty()) {
    throw std::logic_error{"a benchmark measures once; make the variants an axis"};
  }
  state.enter("warmup");
}

// The SM clock is read on both sides of the measured range, never within it.
void sample_and_watch(TrialState& state, double resolution_ns, double sample_ns,
                      const TakeSamples& take) {
  Record& record = state.record;
  GpuContext* gpu =
      state.subject.stage == Stage::host || attached_tool() ? nullptr : GpuContext::current();
  const double before_mhz = gpu != nullptr ? gpu->sm_clock_mhz() : 0;
  state.enter("measure");
  record.resolution_ns = resolution_ns;
  record.stop_reason =
      sample(stop_rule_for(state, resolution_ns), sample_ns * 1e-9, take, record.samples_ns);
  state.enter("check");
  if (gpu == nullptr) return;
  const double after_mhz = record.metrics["sm_clock_mhz"] = gpu->sm_clock_mhz();
  record.warnings.merge(clock_warnings(before_mhz, after_mhz, gpu->device().sm_clock_mhz));
  const auto& health = gpu->health().warnings();
  record.warnings.insert(health.begin(), health.end());
  if (launches_block()) record.warnings.insert(Warning::launch_blocking);
}

// Settles on the timer before the warm-up, so that CUPTI's own first-launch costs fall within it.
Timer usable_timer(TrialState& state, const Runner& runner) {
  const Timer wanted = state.subject.point.timer;
  if (wanted == Timer::graph && runner.prepares()) {
    throw CaseEnded{Outcome::skipped,
                    "the graph timer replays calls back to back, with no room to flush the cache "
                    "or restore inputs; use the kernel or event timer"};
  }
  if (wanted == Timer::enqueue || wanted == Timer::host) {
    if (activity::started()) state.record.warnings.insert(Warning::cupti_overhead);
    return wanted;
  }
  if (attached_tool()) return Timer::event;
  if (wanted != Timer::kernel || activity::start().empty()) return wanted;
  state.record.warnings.insert(Warning::no_cupti);
  state.record.note = activity::start();
  return runner.prepares() ? Timer::event : Timer::graph;
}

std::unique_ptr<Stopwatch> stopwatch_for(TrialState& state, Runner& runner,
                                         const Estimate& estimate) {
  const bool gated = runner.work().gate && !attached_tool() && !launches_block();
  Timer& timer = state.record.timer;
  if (timer == Timer::kernel) return kernel_stopwatch(runner);
  if (timer == Timer::enqueue) return enqueue_stopwatch(runner, estimate);
  if (estimate.stray_work && !attached_tool()) state.record.warnings.insert(Warning::stray_work);
  if (timer == Timer::host) return host_stopwatch(runner);
  if (timer == Timer::graph) {
    try {
      return graph_stopwatch(runner, estimate, gated);
    } catch (const BeyondThisMachine&) {
      throw;
    } catch (const CudaError& error) {
      if (state.subject.point.timer == Timer::graph) {
        throw std::runtime_error{std::string{"the graph timer cannot capture this call: "} +
                                 error.what()};
      }
      timer = Timer::event;
    }
  }
  return event_stopwatch(runner, estimate, gated);
}

}  // namespace

void Trial::measure(const Work& work) {
  if (!work.launch || work.operations == 0) {
    throw std::invalid_argument{"Work needs a launch and at least one operation"};
  }
  static_cast<void>(stream());
  begin_measuring(*state_);
  Record& record = state_->record;
  Runner runner{work, *GpuContext::current()};
  record.timer = usable_timer(*state_, runner);
  const Estimate estimate = runner.warm_up();
  const auto stopwatch = stopwatch_for(*state_, runner, estimate);
  if (attached_tool() || state_->settings.launches != 0) {
    runner.name_launches(std::string{launch_range_prefix} + state_->subject.name);
  }

  const auto calls = static_cast<double>(stopwatch->calls_per_sample());
  sample_and_watch(*state_, stopwatch->resolution_ns(), estimate.sample_ns * calls,
                   [&](std::size_t count, auto& samples) { stopwatch->take(count, samples); });
  stopwatch->annotate(record);
  if (calls > 1) record.metrics["calls_per_sample"] = calls;
  const auto operations = static_cast<double>(work.operations);
  for (double& ns : record.samples_ns) ns /= operations;
  record.resolution_ns /= operations;
  state_->calls = runner.calls();
}

void Trial::measure_samples(const std::function<double()>& sample) {
  begin_measuring(*state_);
  const auto take = [&](std::size_t count, std::vector<double>& samples) {
    for (std::size_t i = 0; i < count; ++i, ++state_->calls) samples.push_back(sample());
  };
  std::vector<double> discarded;
  const double sample_ns = time_ns([&] { take(1, discarded); });
  const bool on_gpu_clock = timer() != Timer::host && timer() != Timer::enqueue;
  const double tick_ns = on_gpu_clock ? GpuContext::open(device()).device().tick_ns : 0;
  sample_and_watch(*state_, tick_ns, sample_ns, take);
}

void Trial::measure_once(const std::function<double()>& sample) {
  begin_measuring(*state_);
  state_->enter("measure");
  state_->record.stop_reason = launchbench::sample(
      {.fixed_samples = 1}, 0, [&](std::size_t, auto& samples) { samples.push_back(sample()); },
      state_->record.samples_ns);
  state_->calls = 1;
  state_->enter("check");
}

void Trial::measure_loop(const std::function<void(std::size_t)>& loop) {
  if (timer() != Timer::host) {
    throw std::logic_error{"a callable that takes no stream needs the host timer"};
  }
  begin_measuring(*state_);
  std::size_t calls = 1;
  const auto time_batch = [&] {
    state_->calls += calls;
    return time_ns([&] { loop(calls); });
  };
  // The cap ends the search for a call that the compiler has removed.
  constexpr std::size_t max_calls = 1U << 20U;
  time_batch();
  double batch_ns = time_batch();
  while (batch_ns < host_batch_ns && calls < max_calls && state_->settings.launches == 0) {
    calls *= 2;
    batch_ns = time_batch();
  }
  sample_and_watch(*state_, 0, batch_ns, [&](std::size_t count, auto& samples) {
    for (std::size_t i = 0; i < count; ++i) {
      samples.push_back(time_batch() / static_cast<double>(calls));
    }
  });
  state_->record.metrics["calls_per_sample"] = static_cast<double>(calls);
}

}  // namespace launchbench

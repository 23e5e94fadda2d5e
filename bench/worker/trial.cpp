#include "launchbench/trial.hpp"

#include <cmath>

#include "core/statistics.hpp"
#include "core/trace_event.hpp"
#include "core/values.hpp"
#include "cuda/attached_tool.hpp"
#include "timing/failure.hpp"
#include "timing/sampling.hpp"
#include "worker/trial_state.hpp"

namespace launchbench {
namespace {

// Runs one of the ways to measure, between the trial's set-up and its check.
template <class Measure>
void measure_into(TrialState& state, const Measure& measure) {
  if (!state.record.samples_ns.empty()) {
    throw std::logic_error{"a benchmark measures once; make the variants an axis"};
  }
  MeasureOptions options = state.options;
  if (!state.settings.quick) options.min_samples = state.required_samples;
  options.bytes_moved = state.record.bytes;
  state.phase.reset();
  Measurement measurement = measure(options);
  state.phase.emplace("check");
  state.calls = measurement.calls;
  add_measurement(std::move(measurement), state.record);
}

// A case that needs no GPU is not slowed by watching one, even if an earlier case opened it.
GpuContext* watched_gpu(const TrialState& state) {
  return state.subject.needs_gpu() ? state.gpu.context() : nullptr;
}

}  // namespace

TrialState& state_of(const Trial& trial) {
  return *trial.state_;
}

Session& session_of(const Trial& trial) {
  const TrialState& state = state_of(trial);
  if (state.subject.stage == Stage::host) {
    throw std::logic_error{"a benchmark declared with Needs::host has no stream"};
  }
  return state.gpu.open(state.settings.device);
}

const Device& device_of(const Trial& trial) {
  return context_of(session_of(trial)).device();
}

MeasureOptions options_for(const Case& subject, const Settings& settings) {
  MeasureOptions options{.timer = subject.point.timer,
                         .budget_s = settings.budget_s,
                         .samples = settings.launches,
                         .settles_after_share = settings.adapts_budget ? 1.0 / 3 : 0,
                         .stretches_budget = settings.adapts_budget};
  // One timer of a family is enough to have the load.
  if (subject.point.timer != Timer::kernel || settings.quick) options.sustain = Sustain::never;
  const bool is_traced = attached_tool() || settings.launches != 0;
  if (is_traced) options.launch_range = std::string{launch_range_prefix} + subject.name;
  return options;
}

const Point& Trial::point() const {
  return state_->subject.point;
}

dim3 Trial::shape(std::string_view axis) const {
  const auto extents = parse_shape(point().text(axis));
  if (!extents) throw std::invalid_argument{"axis " + std::string{axis} + " is not a shape"};
  const auto [x, y, z] = *extents;
  return {static_cast<unsigned>(x), static_cast<unsigned>(y), static_cast<unsigned>(z)};
}

std::uint64_t Trial::seed() const {
  return state_->settings.seed;
}

int Trial::device() const {
  return state_->settings.device;
}

cudaStream_t Trial::stream() const {
  return session_of(*this).stream();
}

void Trial::bytes_moved(std::size_t bytes) {
  bytes_transferred(bytes);
  if (state_->subject.stage != Stage::host) {
    state_->record.peak_gb_s = device_of(*this).peak_gb_s;
  }
}

void Trial::bytes_transferred(std::size_t bytes) {
  state_->record.bytes = static_cast<double>(bytes);
}

void Trial::nominal_ns(double length_ns) {
  state_->record.nominal_ns = length_ns;
}

void Trial::metric(const std::string& name, double value) {
  require_column_name(name);
  // An undefined value leaves its cell empty.
  if (std::isfinite(value) || value > 0) state_->record.metrics[name] = value;
}

void Trial::sample_at_least(std::size_t samples) {
  state_->required_samples = samples;
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): it ends this trial.
void Trial::skip(const std::string& reason) {
  throw CaseEnded{Outcome::skipped, reason};
}

void Trial::measure(const Work& work) {
  Session& session = session_of(*this);
  try {
    measure_into(*state_, [&](const auto& options) { return session.measure(work, options); });
  } catch (const UnsuitableTimer& refusal) {
    skip(refusal.what());
  }
}

void Trial::measure_samples(const std::function<double()>& sample) {
  const bool on_gpu = watched_gpu(*state_) != nullptr || reads_gpu_clock(timer());
  measure_into(*state_, [&](const auto& options) {
    return on_gpu ? session_of(*this).measure_samples(sample, options)
                  : measure_own_samples(sample, options, nullptr);
  });
}

void Trial::measure_once(const std::function<double()>& sample) {
  measure_into(*state_, [&](const auto&) { return measure_one_sample(sample, timer()); });
}

void Trial::measure_loop(const std::function<void(std::size_t)>& loop) {
  if (timer() != Timer::host) {
    throw std::logic_error{"a callable that takes no stream needs the host timer"};
  }
  measure_into(*state_, [&](const auto& options) {
    return measure_host_loop(loop, options, watched_gpu(*state_));
  });
}

std::uint64_t Trial::calls() const {
  return state_->calls;
}

double Trial::median_ns() const {
  if (state_->record.samples_ns.empty()) throw std::logic_error{"nothing has been measured yet"};
  return median(state_->record.samples_ns);
}

void Trial::verify(const Verdict& verdict) {
  verify(verdict.ok(), verdict.problem);
}

void Trial::verify(bool passed, const std::string& problem) {
  if (!passed) throw CaseEnded{Outcome::failed, "wrong result: " + problem};
  state_->record.verified = true;
}

}  // namespace launchbench

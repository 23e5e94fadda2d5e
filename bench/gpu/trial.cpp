// A trial's parameters, metrics and checks. Measuring is in measure.cpp.
#include "launchbench/trial.hpp"

#include <cmath>

#include "core/statistics.hpp"
#include "core/values.hpp"
#include "gpu/gpu_context.hpp"
#include "gpu/trial_state.hpp"

namespace launchbench {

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
  if (state_->subject.stage == Stage::host) {
    throw std::logic_error{"a benchmark declared with Needs::host has no stream"};
  }
  return GpuContext::open(device()).stream();
}

void Trial::bytes_moved(std::size_t bytes) {
  bytes_transferred(bytes);
  if (state_->subject.stage != Stage::host) {
    state_->record.peak_gb_s = GpuContext::open(device()).device().peak_gb_s;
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

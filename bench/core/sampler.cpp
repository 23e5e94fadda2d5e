#include "core/sampler.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "core/statistics.hpp"
#include "os/clock.hpp"

namespace launchbench {
namespace {

bool has_converged(const StopRule& rule, const std::vector<double>& samples) {
  const auto ordered = sorted(samples);
  const Interval interval = median_interval(ordered);
  const double enough = std::max(rule.resolution_ns, rule.precision * quantile(ordered, 0.5));
  return (interval.high - interval.low) / 2 <= enough;
}

// Grows by halves, since each batch ends in a flush or a wait, but stays within the budget.
std::size_t next_batch(const StopRule& rule, std::size_t taken, double elapsed_s, double cost_s) {
  if (rule.fixed_samples != 0) return rule.fixed_samples - taken;
  const std::size_t wanted = std::max(taken / 2, rule.min_samples);
  const double affordable = (rule.budget_s - elapsed_s) / 2 / std::max(cost_s, 1e-9);
  const auto count =
      static_cast<std::size_t>(std::clamp(affordable, 1.0, static_cast<double>(wanted)));
  return std::min(count, std::max(rule.max_samples, rule.required_samples) - taken);
}

}  // namespace

std::optional<StopReason> reason_to_stop(const StopRule& rule, const std::vector<double>& samples,
                                         double elapsed_s) {
  const std::size_t count = samples.size();
  if (rule.fixed_samples != 0) {
    return count >= rule.fixed_samples ? std::optional{StopReason::fixed_count} : std::nullopt;
  }
  if (count < std::max<std::size_t>(rule.required_samples, 1)) return std::nullopt;
  const bool out_of_time = elapsed_s >= rule.budget_s;
  const bool full = count >= rule.max_samples;
  const bool enough = count >= rule.min_samples && elapsed_s >= rule.min_s;
  if ((enough || out_of_time || full) && count > 1 && has_converged(rule, samples)) {
    return StopReason::converged;
  }
  if (out_of_time) return StopReason::budget;
  if (full) return StopReason::sample_limit;
  return std::nullopt;
}

StopReason sample(const StopRule& rule, double sample_cost_s, const TakeSamples& take,
                  std::vector<double>& samples) {
  const auto start = Clock::now();
  double elapsed_s = 0;
  while (true) {
    take(next_batch(rule, samples.size(), elapsed_s, sample_cost_s), samples);
    if (!std::ranges::all_of(samples, [](double ns) { return std::isfinite(ns) && ns >= 0; })) {
      throw std::runtime_error{"a sample is negative or not a finite number"};
    }
    elapsed_s = seconds_since(start);
    if (const auto reason = reason_to_stop(rule, samples, elapsed_s)) return *reason;
    sample_cost_s = elapsed_s / static_cast<double>(std::max<std::size_t>(samples.size(), 1));
  }
}

}  // namespace launchbench

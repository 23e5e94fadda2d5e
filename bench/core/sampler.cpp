#include "core/sampler.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "core/statistics.hpp"
#include "os/clock.hpp"

namespace launchbench {
namespace {

// Processes differ by more than the first of these. The second is where tables mark an interval.
constexpr double fair_precision = 0.025;
constexpr double tolerable_precision = 0.05;
constexpr double most_budgets = 3;
// A call that takes milliseconds can speed up by a third over its first ten samples, as the host's
// caches fill. A short budget would end among those, unless they agree too well for such a trend.
constexpr std::size_t samples_past_a_trend = 16;
constexpr double precision_without_a_trend = 0.005;
// Some calls of the driver go on speeding up for dozens of samples, which the last quarter shows.
constexpr double least_fall_in_a_trend = 0.04;
constexpr double longest_trend_s = 0.1;

bool is_within(double precision, const StopRule& rule, const std::vector<double>& samples) {
  const auto ordered = sorted(samples);
  const Interval interval = median_interval(ordered);
  const double enough = std::max(rule.resolution_ns, precision * quantile(ordered, 0.5));
  return (interval.high - interval.low) / 2 <= enough;
}

double wanted_precision(const StopRule& rule, double elapsed_s) {
  const bool settles =
      rule.settles_after_share > 0 && elapsed_s >= rule.settles_after_share * rule.budget_s;
  return settles ? std::max(rule.precision, fair_precision) : rule.precision;
}

bool may_be_in_a_trend(const StopRule& rule, const std::vector<double>& samples, double elapsed_s) {
  return samples.size() < samples_past_a_trend && elapsed_s < longest_trend_s &&
         !is_within(precision_without_a_trend, rule, samples);
}

bool is_still_falling(const StopRule& rule, const std::vector<double>& samples, double elapsed_s) {
  if (!rule.stretches_budget || samples.size() < samples_past_a_trend) return false;
  if (elapsed_s >= longest_trend_s) return false;
  const double latest_ns = median({samples.end() - std::ssize(samples) / 4, samples.end()});
  const double fall_ns = median(samples) - latest_ns;
  return fall_ns > std::max(rule.resolution_ns, least_fall_in_a_trend * latest_ns);
}

bool is_out_of_time(const StopRule& rule, const std::vector<double>& samples, double elapsed_s) {
  if (elapsed_s < rule.budget_s) return false;
  if (!rule.stretches_budget) return true;
  if (may_be_in_a_trend(rule, samples, elapsed_s)) return false;
  return elapsed_s >= most_budgets * rule.budget_s || is_within(tolerable_precision, rule, samples);
}

// Grows by halves, since each batch ends in a flush or a wait, but stays within the budget.
std::size_t next_batch(const StopRule& rule, std::size_t taken, double elapsed_s, double cost_s) {
  if (rule.fixed_samples != 0) return rule.fixed_samples - taken;
  const auto wanted = static_cast<double>(std::max(taken / 2, rule.min_samples));
  const bool has_gone_on = rule.stretches_budget && elapsed_s >= rule.budget_s;
  double spare_s = ((has_gone_on ? most_budgets : 1) * rule.budget_s - elapsed_s) / 2;
  // Only the least time may be missing.
  if (taken >= rule.min_samples && elapsed_s < rule.min_s)
    spare_s = std::min(spare_s, 1.1 * rule.min_s - elapsed_s);
  const double affordable = spare_s / std::max(cost_s, 1e-9);
  const auto count = static_cast<std::size_t>(std::clamp(affordable, 1.0, wanted));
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
  const bool out_of_time = is_out_of_time(rule, samples, elapsed_s);
  const bool full = count >= rule.max_samples;
  if (!full && is_still_falling(rule, samples, elapsed_s)) return std::nullopt;
  const bool enough = count >= rule.min_samples && elapsed_s >= rule.min_s;
  if ((enough || out_of_time || full) && count > 1 &&
      is_within(wanted_precision(rule, elapsed_s), rule, samples)) {
    return StopReason::converged;
  }
  if (out_of_time) return StopReason::budget;
  if (full) return StopReason::sample_limit;
  return std::nullopt;
}

StopReason sample(StopRule rule, double sample_cost_s, const TakeSamples& take,
                  std::vector<double>& samples, const std::function<double()>& seconds_aside) {
  const double least_s = rule.min_s;
  const auto start = Clock::now();
  double elapsed_s = 0;
  while (true) {
    take(next_batch(rule, samples.size(), elapsed_s, sample_cost_s), samples);
    if (!std::ranges::all_of(samples, [](double ns) { return std::isfinite(ns) && ns >= 0; })) {
      throw std::runtime_error{"a sample is negative or not a finite number"};
    }
    elapsed_s = seconds_since(start);
    // It counts towards the budget, but only samples can outlast a disturbance.
    const double aside_s = seconds_aside ? seconds_aside() : 0;
    rule.min_s = least_s + aside_s;
    if (const auto reason = reason_to_stop(rule, samples, elapsed_s)) return *reason;
    sample_cost_s =
        (elapsed_s - aside_s) / static_cast<double>(std::max<std::size_t>(samples.size(), 1));
  }
}

}  // namespace launchbench

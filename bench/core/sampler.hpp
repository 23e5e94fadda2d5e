// When to stop sampling. The rule sees only numbers, whichever timer makes them.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "core/record.hpp"

namespace launchbench {

struct StopRule {
  double budget_s{0.1};             ///< Wall-clock time, set-up between samples included.
  double min_s{0.003};              ///< Outlasts a passing disturbance.
  double precision{0.01};           ///< Half-width of the median's interval, relative to it.
  double resolution_ns{0};          ///< A half-width that is enough however small the median.
  std::size_t min_samples{30};      ///< Before convergence counts.
  std::size_t required_samples{3};  ///< Taken even beyond the budget.
  std::size_t max_samples{2000};
  std::size_t fixed_samples{0};   ///< When not 0, the only criterion.
  double settles_after_share{0};  ///< These two are as in MeasureOptions.
  bool stretches_budget{false};
};

/// Why sampling is over, or nothing while it should go on.
std::optional<StopReason> reason_to_stop(const StopRule& rule, const std::vector<double>& samples,
                                         double elapsed_s);

/// Appends up to `count` samples in nanoseconds.
using TakeSamples = std::function<void(std::size_t count, std::vector<double>& samples)>;

/// Takes batches of samples until the rule stops it. `sample_cost_s` sizes the first batch.
/// `seconds_aside` gives the time so far in which `take` made no samples that it kept.
StopReason sample(StopRule rule, double sample_cost_s, const TakeSamples& take,
                  std::vector<double>& samples, const std::function<double()>& seconds_aside = {});

}  // namespace launchbench

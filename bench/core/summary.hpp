#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/case.hpp"
#include "core/record.hpp"
#include "core/statistics.hpp"

namespace launchbench {

/// An interval that reaches further from the median than this share of it is wide.
inline constexpr double tolerable_share = 0.05;
/// From the median to the interval's further end.
double reach_of(const Interval& interval, double median_ns);

struct Repetition {
  double median_ns{0};
  double cpu_ns{0};
  std::size_t samples{0};
};

/// One row of the results. The times mean something only when `measured()`.
struct Summary {
  std::string name{};
  std::string family{};
  Point point{};  ///< With the timer that was really used.
  Outcome outcome{Outcome::skipped};
  double median_ns{0};
  std::optional<Interval> interval{};
  double min_ns{0};
  double p99_ns{0};
  double resolution_ns{0};  ///< One step of the timer, for one operation.
  std::size_t samples{0};
  bool verified{false};
  StopReason stop_reason{StopReason::converged};
  std::string note{};
  std::set<Warning> warnings{};
  Metrics metrics{};
  std::set<std::string> never{};                ///< The metrics that are infinite.
  std::map<std::string, std::string> labels{};  ///< Further columns of text, as `tune` has.
  std::vector<Repetition> repetitions{};

  [[nodiscard]] bool measured() const { return outcome == Outcome::measured; }
  [[nodiscard]] double metric_or_zero(const std::string& metric) const {
    return metrics.contains(metric) ? metrics.at(metric) : 0;
  }
  /// Whether the interval reaches over 5% from the median.
  [[nodiscard]] bool has_wide_interval() const;
  /// The note, followed by each warning with its remedy.
  [[nodiscard]] std::string full_note() const;
};

/// A case's figure, from the medians of its repetitions. One that had more than the
/// `first_repetitions` gets the median of their pairs, which is steadier.
double figure_of(const std::vector<double>& medians_ns, std::size_t first_repetitions);

/// How many of a case's further repetitions are set aside at each end for its interval. One wild
/// process hardly moves the figure, but would keep the interval wide however many more there were.
constexpr std::size_t trimmed_among(std::size_t repetitions) {
  return repetitions / 6;
}

/// Combines one or more repetitions of a case. One that was not measured decides the whole row,
/// which then carries no time.
Summary summarise(const Case& subject, const std::vector<Record>& records,
                  std::size_t first_repetitions = SIZE_MAX);

/// A GPU's clock can move by a step between two runs. The processes of one run then agree more
/// closely than the runs do.
void allow_for_a_step_of_the_gpus_clock(Summary& row);

}  // namespace launchbench

#pragma once

#include <optional>
#include <span>
#include <vector>

namespace launchbench {

struct Interval {
  double low{0};
  double high{0};
};

/// The narrowest interval that holds both.
Interval spanning(const Interval& one, const Interval& other);

std::vector<double> sorted(std::vector<double> values);
/// Interpolates linearly between neighbours, as NumPy does. `ordered` is sorted and not empty.
double quantile(std::span<const double> ordered, double fraction);
double median(std::vector<double> values);
/// The median of the means of all pairs, each value with itself too (Hodges and Lehmann). It is
/// almost as steady as the mean, and a few wild values hardly move it.
double median_of_pairs(std::span<const double> values);
/// The sample standard deviation of two or more values.
double standard_deviation(std::span<const double> values);
/// The two-sided 95% point of Student's t.
double student_t95(int degrees_of_freedom);

/// A distribution-free 95% interval for the median; the whole range below six samples.
Interval median_interval(std::span<const double> ordered);
/// With that many values set aside at each end, the deviation that gives their mean's error when
/// divided by the root of the whole count (Tukey and McLaughlin). Two values must remain.
double trimmed_deviation(std::vector<double> values, std::size_t trimmed);
/// The 95% interval that the medians of two processes or more give, with that many of them set
/// aside at each end.
Interval between_processes(std::vector<double> medians, std::size_t trimmed = 0);

/// The part of a case's interval that more samples would narrow, from each process's sorted
/// samples. `centre` is the case's figure.
Interval sampling_interval(const std::vector<std::vector<double>>& processes, double centre);

/// A 95% interval for a case, from each process's sorted samples. It covers the spread between
/// the processes' medians, the sampling error within them, and one step of the timer.
/// Nothing for a single sample.
std::optional<Interval> process_interval(const std::vector<std::vector<double>>& processes,
                                         double centre, double resolution, std::size_t trimmed = 0);

/// Whether the samples form two separate groups, each holding at least a fifth of them.
bool is_two_peaked(std::span<const double> ordered, double resolution);
/// The smallest gap between different values, ignoring gaps up to `noise`.
std::optional<double> smallest_step(std::span<const double> ordered, double noise);

}  // namespace launchbench

#include "core/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace launchbench {
namespace {

double mean(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

// P(|T| < t) where angle = atan(t / sqrt(freedom)); Abramowitz and Stegun 26.7.3 and 26.7.4.
double t_coverage(double angle, int freedom) {
  const double cosine = std::cos(angle);
  const bool odd = freedom % 2 == 1;
  double term = odd ? cosine : 1.0;
  double sum = 0;
  for (int power = odd ? 1 : 0; power <= freedom - 2; power += 2) {
    sum += term;
    term *= cosine * cosine * (power + 1) / (power + 2);
  }
  const double series = std::sin(angle) * sum;
  return odd ? (angle + series) * 2 / std::numbers::pi : series;
}

Interval t_interval(std::span<const double> values, std::size_t trimmed) {
  const std::vector<double> ordered = sorted({values.begin(), values.end()});
  const auto kept = std::span{ordered}.subspan(trimmed, ordered.size() - 2 * trimmed);
  const double error = trimmed_deviation(ordered, trimmed) / std::sqrt(ordered.size());
  const double half = student_t95(static_cast<int>(kept.size()) - 1) * error;
  return {mean(kept) - half, mean(kept) + half};
}

double interquartile_range(std::span<const double> ordered) {
  return quantile(ordered, 0.75) - quantile(ordered, 0.25);
}

}  // namespace

Interval spanning(const Interval& one, const Interval& other) {
  return {std::min(one.low, other.low), std::max(one.high, other.high)};
}

std::vector<double> sorted(std::vector<double> values) {
  std::ranges::sort(values);
  return values;
}

double quantile(std::span<const double> ordered, double fraction) {
  const double position = fraction * static_cast<double>(ordered.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  const double weight = position - static_cast<double>(below);
  // Returning early keeps an infinite neighbour from turning the result into NaN.
  if (weight == 0 || ordered[below] == ordered[below + 1]) return ordered[below];
  return ordered[below] + weight * (ordered[below + 1] - ordered[below]);
}

double median(std::vector<double> values) {
  return quantile(sorted(std::move(values)), 0.5);
}

double median_of_pairs(std::span<const double> values) {
  std::vector<double> means;
  for (std::size_t first = 0; first < values.size(); ++first) {
    for (const double second : values.subspan(first))
      means.push_back(std::midpoint(values[first], second));
  }
  return median(std::move(means));
}

double standard_deviation(std::span<const double> values) {
  const double centre = mean(values);
  double squares = 0;
  for (const double value : values) squares += (value - centre) * (value - centre);
  return std::sqrt(squares / static_cast<double>(values.size() - 1));
}

double student_t95(int degrees_of_freedom) {
  Interval angle{0, std::numbers::pi / 2};
  for (int step = 0; step < 50; ++step) {
    const double middle = std::midpoint(angle.low, angle.high);
    (t_coverage(middle, degrees_of_freedom) < 0.95 ? angle.low : angle.high) = middle;
  }
  return std::tan(angle.low) * std::sqrt(degrees_of_freedom);
}

double trimmed_deviation(std::vector<double> values, std::size_t trimmed) {
  std::ranges::sort(values);
  const double lowest = values[trimmed];
  const double highest = values[values.size() - 1 - trimmed];
  for (double& value : values) value = std::clamp(value, lowest, highest);
  const auto count = static_cast<double>(values.size());
  const auto kept = static_cast<double>(values.size() - 2 * trimmed);
  return standard_deviation(values) * count / kept;
}

// Times vary by factors, and logarithms keep the lower end above zero.
Interval between_processes(std::vector<double> medians, std::size_t trimmed) {
  if (std::ranges::min(medians) <= 0) return t_interval(medians, trimmed);
  for (double& value : medians) value = std::log(value);
  const Interval logs = t_interval(medians, trimmed);
  return {std::exp(logs.low), std::exp(logs.high)};
}

Interval median_interval(std::span<const double> ordered) {
  // Drops as many values from each end as Binomial(n, 1/2) allows with 2.5% in each tail.
  const auto n = static_cast<double>(ordered.size());
  double log_mass = -n * std::numbers::ln2;
  double tail = std::exp(log_mass);
  std::size_t dropped = 0;
  while (true) {
    const auto k = static_cast<double>(dropped);
    log_mass += std::log((n - k) / (k + 1));
    tail += std::exp(log_mass);
    if (tail > 0.025) return {ordered[dropped], ordered[ordered.size() - 1 - dropped]};
    ++dropped;
  }
}

Interval sampling_interval(const std::vector<std::vector<double>>& processes, double centre) {
  std::vector<double> below;
  std::vector<double> above;
  for (const auto& samples : processes) {
    const Interval within = median_interval(samples);
    const double own = quantile(samples, 0.5);
    below.push_back(own - within.low);
    above.push_back(within.high - own);
  }
  const double averaging = std::sqrt(static_cast<double>(processes.size()));
  return {centre - median(below) / averaging, centre + median(above) / averaging};
}

std::optional<Interval> process_interval(const std::vector<std::vector<double>>& processes,
                                         double centre, double resolution, std::size_t trimmed) {
  if (processes.size() == 1 && processes.front().size() == 1) return std::nullopt;
  std::vector<double> medians(processes.size());
  std::ranges::transform(processes, medians.begin(),
                         [](const auto& samples) { return quantile(samples, 0.5); });
  const Interval within = sampling_interval(processes, centre);
  Interval interval = spanning(within, {centre - resolution, centre + resolution});
  if (processes.size() > 1) interval = spanning(interval, between_processes(medians, trimmed));
  interval.low = std::max(interval.low, 0.0);
  return interval;
}

bool is_two_peaked(std::span<const double> ordered, double resolution) {
  const std::size_t count = ordered.size();
  if (count < 30) return false;
  // Between closer peaks, either one describes the time well enough.
  constexpr double least_factor_between_peaks = 1.2;
  // Between two peaks lies a valley: a twentieth of the samples spans more than either peak does.
  const std::size_t valley = std::max<std::size_t>(count / 20, 1);
  const double least_gap = std::max(4 * resolution, 0.05 * quantile(ordered, 0.5));
  for (std::size_t end = count / 5; end + valley + count / 5 <= count; ++end) {
    const double gap = ordered[end + valley - 1] - ordered[end - 1];
    const double spread = std::max(interquartile_range(ordered.first(end)),
                                   interquartile_range(ordered.subspan(end + valley - 1)));
    const double apart =
        quantile(ordered.subspan(end + valley - 1), 0.5) / quantile(ordered.first(end), 0.5);
    if (gap > least_gap && gap > 2 * spread && apart > least_factor_between_peaks) return true;
  }
  return false;
}

std::optional<double> smallest_step(std::span<const double> ordered, double noise) {
  std::optional<double> step;
  for (std::size_t i = 1; i < ordered.size(); ++i) {
    const double gap = ordered[i] - ordered[i - 1];
    if (gap > noise) step = std::min(step.value_or(gap), gap);
  }
  return step;
}

}  // namespace launchbench

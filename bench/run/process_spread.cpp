#include "run/process_spread.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <string_view>
#include <tuple>

#include "core/statistics.hpp"
#include "core/unshared_batches.hpp"

namespace launchbench {
namespace {

// What the spread of a case's siblings is worth beside its own, in processes.
constexpr double weight_of_siblings = 4;
// The spread of two processes says too little to judge other cases by.
constexpr std::size_t fewest_of_a_sibling = 3;
// One normal value in twenty falls below this.
constexpr double rarely_low_score = -1.645;

// The share of the true variance that so few values show, where chance is that many standard
// deviations from its middle (Wilson and Hilferty).
double share_of_the_variance(std::size_t values, double score) {
  const double spread = 2 / (9 * static_cast<double>(values - 1));
  return std::pow(1 - spread + score * std::sqrt(spread), 3);
}

double variance_of_logs(std::vector<double> values) {
  for (double& value : values) value = std::log(value);
  return std::pow(trimmed_deviation(values, trimmed_among(values.size())), 2);
}

// The family, the timer, and the nearest power of ten of the time.
using Kind = std::tuple<std::string_view, Timer, long>;

Kind kind_of(const Case& subject, const ProcessMedians& medians) {
  const double least_ns = std::ranges::min(medians.all_ns());
  return {subject.family, subject.point.timer, std::lround(std::log10(least_ns))};
}

std::map<Kind, double> usual_variances(const std::vector<Case>& cases,
                                       const std::vector<ProcessMedians>& medians) {
  std::map<Kind, std::vector<double>> by_kind;
  for (std::size_t index = 0; index < cases.size(); ++index) {
    const std::vector<double> unshared_ns = medians[index].unshared_ns();
    if (!medians[index].are_all_positive() || unshared_ns.size() < fewest_of_a_sibling) continue;
    by_kind[kind_of(cases[index], medians[index])].push_back(
        variance_of_logs(unshared_ns) / share_of_the_variance(unshared_ns.size(), 0));
  }
  std::map<Kind, double> usual;
  for (auto& [kind, variances] : by_kind) usual[kind] = median(std::move(variances));
  return usual;
}

// A case that is steadier than luck can explain is not like its siblings.
double most_credible_variance(const std::vector<double>& own_ns) {
  if (own_ns.size() < 2) return 0;
  return variance_of_logs(own_ns) / share_of_the_variance(own_ns.size(), rarely_low_score);
}

double weighed_variance(const ProcessMedians& medians, double usual_variance) {
  const std::vector<double> own_ns = medians.unshared_ns();
  if (own_ns.size() < 2) return std::min(usual_variance, most_credible_variance(medians.all_ns()));
  const double own = variance_of_logs(own_ns);
  const double credible = most_credible_variance(own_ns);
  const auto freedom = static_cast<double>(own_ns.size() - 1);
  return (freedom * own + weight_of_siblings * std::min(usual_variance, credible)) /
         (freedom + weight_of_siblings);
}

}  // namespace

void ProcessMedians::add(const Record& record) {
  all_ns_.push_back(record.outcome == Outcome::measured ? median(record.samples_ns) : 0);
  const auto percent = record.metrics.find(shared_core_metric);
  shared_percents_.push_back(percent == record.metrics.end() ? 0 : percent->second);
}

std::vector<double> ProcessMedians::unshared_ns() const {
  std::vector<double> unshared;
  for (const std::size_t place : counted(0)) unshared.push_back(all_ns_[place]);
  return unshared;
}

bool ProcessMedians::are_all_positive() const {
  return !all_ns_.empty() && std::ranges::min(all_ns_) > 0;
}

// Keeping all of the shared ones would give a narrow interval around a figure that is too high.
std::vector<std::size_t> ProcessMedians::counted(std::size_t least) const {
  std::vector<std::size_t> places(all_ns_.size());
  std::iota(places.begin(), places.end(), 0);
  const auto shared_percent = [&](std::size_t place) { return shared_percents_[place]; };
  std::ranges::stable_sort(places, {}, shared_percent);
  while (places.size() > least && shared_percent(places.back()) > most_shared_percent)
    places.pop_back();
  std::ranges::sort(places);
  return places;
}

ProcessMedians keep_those_that_count(std::vector<Record>& records, std::size_t least) {
  ProcessMedians medians;
  for (const Record& record : records) medians.add(record);
  std::vector<Record> kept;
  for (const std::size_t place : medians.counted(least)) kept.push_back(std::move(records[place]));
  records = std::move(kept);
  return medians;
}

std::vector<double> likely_variances(const std::vector<Case>& cases,
                                     const std::vector<ProcessMedians>& medians) {
  const std::map<Kind, double> usual = usual_variances(cases, medians);
  std::vector<double> likely(cases.size());
  for (std::size_t index = 0; index < cases.size(); ++index) {
    if (!medians[index].are_all_positive()) continue;
    const auto of_kind = usual.find(kind_of(cases[index], medians[index]));
    if (of_kind != usual.end()) likely[index] = weighed_variance(medians[index], of_kind->second);
  }
  return likely;
}

double likely_reach(double variance, int processes) {
  return student_t95(processes - 1) * std::sqrt(variance / processes);
}

void widen_to_the_likely_reach(std::vector<Summary>& rows, const std::vector<double>& variances) {
  for (std::size_t index = 0; index < rows.size(); ++index) {
    Summary& row = rows[index];
    const auto processes = static_cast<int>(row.repetitions.size());
    if (!row.interval || processes < 2) continue;
    const double factor = std::exp(likely_reach(variances[index], processes));
    row.interval = spanning(*row.interval, {row.median_ns / factor, row.median_ns * factor});
  }
}

}  // namespace launchbench

#include "core/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"

namespace launchbench {
namespace {

// A step is 15 MHz, which is at most 1% of the clock of a GPU at work.
constexpr double half_a_clock_step = 0.005;

// Stopping early matters only where a larger budget would change the figure.
bool needs_more_samples(const Summary& row, const std::vector<std::vector<double>>& processes) {
  if (row.stop_reason < StopReason::sample_limit) return false;
  const double reach_ns = reach_of(sampling_interval(processes, row.median_ns), row.median_ns);
  return reach_ns > std::max(tolerable_share * row.median_ns, row.resolution_ns);
}

void add_times(Summary& row, const std::vector<Record>& records, std::size_t first_repetitions) {
  std::vector<std::vector<double>> processes;
  std::vector<double> medians;
  std::vector<double> pooled;
  std::size_t two_peaked = 0;
  for (const Record& record : records) {
    const auto& samples = processes.emplace_back(sorted(record.samples_ns));
    const double own_ns = medians.emplace_back(quantile(samples, 0.5));
    const auto cpu = record.metrics.find("cpu_percent");
    const double cpu_share = cpu == record.metrics.end() ? 1 : cpu->second / 100;
    row.repetitions.push_back({own_ns, own_ns * cpu_share, samples.size()});
    pooled.insert(pooled.end(), samples.begin(), samples.end());
    row.resolution_ns = std::max(row.resolution_ns, record.resolution_ns);
    if (is_two_peaked(samples, record.resolution_ns)) ++two_peaked;
  }
  std::ranges::sort(pooled);
  row.median_ns = figure_of(medians, first_repetitions);
  const bool has_further = records.size() > first_repetitions;
  const std::size_t trimmed = has_further ? trimmed_among(records.size()) : 0;
  row.interval = process_interval(processes, row.median_ns, row.resolution_ns, trimmed);
  row.min_ns = pooled.front();
  row.p99_ns = quantile(pooled, 0.99);
  row.samples = pooled.size();
  row.metrics["p25_ns"] = quantile(pooled, 0.25);
  row.metrics["p75_ns"] = quantile(pooled, 0.75);
  if (row.resolution_ns > 0) row.metrics["resolution_ns"] = row.resolution_ns;
  row.metrics["repetitions"] = static_cast<double>(records.size());
  if (records.size() > 1) row.metrics["process_sd_ns"] = standard_deviation(medians);
  if (2 * two_peaked > records.size()) row.warnings.insert(Warning::two_peaks);
  if (needs_more_samples(row, processes)) row.warnings.insert(Warning::not_converged);
}

void add_metrics(Summary& row, const std::vector<Record>& records) {
  std::map<std::string, std::vector<double>> readings;
  for (const Record& record : records) {
    for (const auto& [name, value] : record.metrics) readings[name].push_back(value);
  }
  for (const auto& [name, values] : readings) {
    if (const double value = median(values); std::isfinite(value)) {
      row.metrics[name] = value;
    } else {
      row.never.insert(name);
      row.note += fmt::format("{}{}: never", row.note.empty() ? "" : "; ", name);
    }
  }
  // Derived from the row's own figures, so that the columns agree with each other.
  const Record& first = records.front();
  if (first.bytes > 0 && row.median_ns > 0) {
    const double gb_s = row.metrics["bandwidth_gb_s"] = first.bytes / row.median_ns;
    if (first.peak_gb_s > 0) row.metrics["percent_of_peak"] = 100 * gb_s / first.peak_gb_s;
  }
  if (first.nominal_ns >= 0) {
    row.metrics["added_latency_ns"] = row.median_ns - first.nominal_ns;
    row.metrics["added_p99_ns"] = row.p99_ns - first.nominal_ns;
  }
}

}  // namespace

double reach_of(const Interval& interval, double median_ns) {
  return std::max(median_ns - interval.low, interval.high - median_ns);
}

bool Summary::has_wide_interval() const {
  return interval && reach_of(*interval, median_ns) > tolerable_share * median_ns;
}

std::string Summary::full_note() const {
  std::vector<std::string> parts;
  if (!note.empty()) parts.push_back(note);
  for (const Warning warning : warnings) {
    parts.push_back(fmt::format("[{}] {}", to_string(warning), advice(warning)));
  }
  return join(parts, " | ");
}

double figure_of(const std::vector<double>& medians_ns, std::size_t first_repetitions) {
  return medians_ns.size() > first_repetitions ? median_of_pairs(medians_ns) : median(medians_ns);
}

Summary summarise(const Case& subject, const std::vector<Record>& records,
                  std::size_t first_repetitions) {
  const Record& worst = *std::ranges::max_element(records, {}, &Record::outcome);
  Summary row{.name = subject.name,
              .family = subject.family,
              .point = {subject.point.values, worst.timer},
              .outcome = worst.outcome,
              .note = worst.note};
  if (!row.measured()) return row;
  if (std::ranges::any_of(records, [&](const Record& r) { return r.timer != worst.timer; })) {
    row.outcome = Outcome::failed;
    row.note = "CUPTI was available to only some repetitions, so their times cannot be combined";
    return row;
  }

  row.verified = std::ranges::all_of(records, &Record::verified);
  for (const Record& record : records) {
    row.warnings.insert(record.warnings.begin(), record.warnings.end());
    row.stop_reason = std::max(row.stop_reason, record.stop_reason);
  }
  add_times(row, records, first_repetitions);
  add_metrics(row, records);
  return row;
}

void allow_for_a_step_of_the_gpus_clock(Summary& row) {
  if (!row.interval || !reads_gpu_clock(row.point.timer)) return;
  const double reach_ns = half_a_clock_step * row.median_ns;
  row.interval = spanning(*row.interval, {row.median_ns - reach_ns, row.median_ns + reach_ns});
}

}  // namespace launchbench

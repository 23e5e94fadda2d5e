#include <algorithm>
#include <set>

#include "core/text.hpp"
#include "output/csv.hpp"
#include "output/results.hpp"

namespace launchbench {
namespace {

using Cells = std::map<std::string, std::string>;

const std::vector<std::string>& fixed_columns() {
  static const std::vector<std::string> names{"timer",      "outcome", "median_ns", "ci_low_ns",
                                              "ci_high_ns", "min_ns",  "p99_ns",    "samples",
                                              "verified",   "note"};
  return names;
}

Cells cells_of(const Summary& row, const Results& results) {
  Cells cells{row.point.values.begin(), row.point.values.end()};
  cells["name"] = row.name;
  cells["family"] = row.family;
  cells["timer"] = to_string(row.point.timer);
  cells["outcome"] = to_string(row.outcome);
  cells["samples"] = std::to_string(row.samples);
  cells["verified"] = row.verified ? "true" : "false";
  cells["note"] = row.full_note();
  if (results.device) cells["gpu"] = results.device->name;
  cells.insert(row.labels.begin(), row.labels.end());
  if (!row.measured()) return cells;
  cells["median_ns"] = plain_number(row.median_ns);
  if (row.interval) {
    cells["ci_low_ns"] = plain_number(row.interval->low);
    cells["ci_high_ns"] = plain_number(row.interval->high);
  }
  cells["min_ns"] = plain_number(row.min_ns);
  cells["p99_ns"] = plain_number(row.p99_ns);
  cells["stop_reason"] = to_string(row.stop_reason);
  std::vector<std::string> warnings;
  for (const Warning warning : row.warnings) warnings.emplace_back(to_string(warning));
  cells.try_emplace("warnings", join(warnings, " "));  // An axis of that name comes first.
  return cells;
}

}  // namespace

void write_csv(const Results& results, std::ostream& out) {
  std::vector<std::string> header{"name", "family"};
  std::set<std::string> metrics;
  std::set<std::string> labels{"warnings"};
  for (const Summary& row : results.rows) {
    for (const auto& [axis, value] : row.point.values) {
      if (std::ranges::count(header, axis) == 0) header.push_back(axis);
    }
    for (const auto& [metric, value] : row.metrics) metrics.insert(metric);
    for (const auto& [label, text] : row.labels) labels.insert(label);
  }
  header.insert(header.end(), fixed_columns().begin(), fixed_columns().end());
  std::vector<std::string> last_columns{"stop_reason", "gpu"};
  for (const auto& label : labels) {
    if (std::ranges::count(header, label) == 0) last_columns.push_back(label);
  }
  // A user's counter may be called like a column, or like another family's axis.
  std::map<std::string, std::string> metric_columns;
  for (const auto& metric : metrics) {
    const bool taken =
        std::ranges::count(header, metric) + std::ranges::count(last_columns, metric) > 0;
    header.push_back(metric_columns[metric] = taken ? "metric_" + metric : metric);
  }
  header.insert(header.end(), last_columns.begin(), last_columns.end());

  write_csv_row(out, header);
  std::vector<std::string> line(header.size());
  for (const Summary& row : results.rows) {
    Cells cells = cells_of(row, results);
    for (const auto& [metric, value] : row.metrics) {
      cells[metric_columns[metric]] = plain_number(value);
    }
    std::ranges::transform(header, line.begin(), [&](const auto& column) {
      const auto cell = cells.find(column);
      return cell == cells.end() ? std::string{} : cell->second;
    });
    write_csv_row(out, line);
  }
}

}  // namespace launchbench

#include "output/console_results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/build_info.hpp"
#include "core/text.hpp"

namespace launchbench {
namespace {

using Rows = std::vector<const Summary*>;

// Bookkeeping that the files carry but that would crowd out a family's own metrics.
bool is_shown(const std::string& metric) {
  static const std::set<std::string> hidden{
      "p25_ns",        "p75_ns",           "process_sd_ns",      "repetitions",
      "sm_clock_mhz",  "host_clock_mhz",   "calls_per_sample",   "process_cpu_percent",
      "resolution_ns", "wakeups_per_call", "shared_core_percent"};
  return !hidden.contains(metric);
}

std::string heading_of(const std::string& metric) {
  if (metric == "bandwidth_gb_s") return "GB/s";
  if (metric == "percent_of_peak") return "of peak";
  std::string heading = metric;
  for (const std::string_view unit : {"_ns", "_percent"}) {
    if (heading.ends_with(unit)) heading.resize(heading.size() - unit.size());
  }
  return replace_all(heading, "_", " ");
}

std::vector<std::string> metrics_of(const Rows& rows) {
  std::set<std::string> names;
  for (const Summary* row : rows) {
    for (const auto& [name, value] : row->metrics) {
      if (is_shown(name)) names.insert(name);
    }
  }
  return {names.begin(), names.end()};
}

void print_family(const Rows& rows, const std::string& question, Console& console) {
  const Summary& first = *rows.front();
  console.line();
  console.paragraph(first.family, Style::bold);
  console.paragraph(question, Style::dim);
  if (std::ranges::all_of(rows, [&](const Summary* row) {
        return row->outcome == Outcome::skipped && row->note == first.note;
      })) {
    console.paragraph(fmt::format("{} skipped: {}", counted(rows.size(), "case"), first.note),
                      Style::dim, 2);
    return;
  }

  const auto metrics = metrics_of(rows);
  std::vector<Column> columns{{"name", true}};
  for (const auto& [axis, value] : first.point.values) columns.push_back({axis, true});
  columns.insert(columns.end(), {{"timer", true}, {"median"}, {"95% interval"}});
  for (const auto& metric : metrics) columns.push_back({heading_of(metric), false, true});
  columns.insert(columns.end(), {{"p99", false, true}, {"samples", false, true}, {"notes"}});

  Table table{columns};
  Footnotes footnotes;
  for (const Summary* row : rows) {
    // A plain Google Benchmark has no axes; only its name tells its rows apart.
    std::vector<std::string> cells{contains(row->name, "/timer:") ? "" : row->name};
    for (const auto& [axis, value] : row->point.values) cells.push_back(value);
    cells.insert(cells.end(), {std::string{to_string(row->point.timer)}, median_cell(*row),
                               (row->has_wide_interval() ? "~" : "") + interval_cell(*row)});
    for (const auto& metric : metrics) cells.push_back(metric_cell(*row, metric));
    cells.push_back(row->measured() ? format_duration(row->p99_ns) : "");
    cells.push_back(row->measured() ? std::to_string(row->samples) : "");
    cells.push_back(footnotes.marks_for(*row));
    table.add(std::move(cells), style_of(*row));
  }
  table.print(console);
  footnotes.print(console);
  if (std::ranges::any_of(rows, &Summary::has_wide_interval)) {
    console.paragraph("~: beyond ±5%", Style::dim, 2);
  }
}

}  // namespace

std::string Footnotes::marks_for(const Summary& row) {
  std::vector<std::string> marks;
  const auto mark = [&](const std::string& text) {
    const auto [entry, is_new] = numbers_.try_emplace(text, texts_.size() + 1);
    if (is_new) texts_.push_back(text);
    marks.push_back(std::to_string(entry->second));
  };
  if (!row.note.empty()) mark(row.note);
  for (const Warning warning : row.warnings) mark(std::string{advice(warning)});
  return join(marks, ",");
}

void Footnotes::print(Console& console) const {
  for (std::size_t i = 0; i < texts_.size(); ++i) {
    console.paragraph(fmt::format("{}: {}", i + 1, texts_[i]), Style::warning, 2);
  }
}

std::string median_cell(const Summary& row) {
  return row.measured() ? format_duration(row.median_ns) : std::string{to_string(row.outcome)};
}

std::string interval_cell(const Summary& row) {
  if (!row.interval) return "";
  std::string low = format_duration(row.interval->low);
  const std::string high = format_duration(row.interval->high);
  if (const auto unit = low.find(' '); high.ends_with(low.substr(unit))) low.resize(unit);
  return low + " – " + high;
}

std::string metric_cell(const Summary& row, const std::string& metric) {
  const auto found = row.metrics.find(metric);
  if (found == row.metrics.end()) return "";
  const double value = found->second;
  if (metric.ends_with("_ns")) return format_duration(value);
  if (contains(metric, "percent")) return fmt::format("{:.0f}%", value);
  if (std::abs(value) >= 100 && std::abs(value) < 1e9) return fmt::format("{:.0f}", value);
  return fmt::format("{:.3g}", value);
}

Style style_of(const Summary& row) {
  if (is_failure(row.outcome)) return Style::bad;
  return row.measured() ? Style::plain : Style::dim;
}

void print_machine(const Results& results, Console& console) {
  std::string text = fmt::format("launchbench {}", build_info().version);
  if (const auto& device = results.device) {
    text += fmt::format(" on {}, driver {}, CUDA {}", device->name, device->driver,
                        build_info().toolkit_version);
  }
  console.paragraph(text, Style::bold);
  if (results.device && !results.device->sees_sharing) {
    console.paragraph("NVML shows no processes here, so another one on the GPU would go unnoticed.",
                      Style::warning);
  }
  if (results.repetitions == 1) {
    console.paragraph("One repetition: the intervals leave out the variation between processes.",
                      Style::warning);
  }
}

void print_families(const Results& results, Console& console, const std::string& hidden_note) {
  std::vector<Rows> families;
  std::map<std::string, std::size_t> positions;
  for (const Summary& row : results.rows) {
    if (row.outcome == Outcome::skipped && row.note == hidden_note) continue;
    const auto [entry, is_new] = positions.try_emplace(row.family, families.size());
    if (is_new) families.emplace_back();
    families[entry->second].push_back(&row);
  }
  for (const Rows& rows : families) {
    const auto question = results.questions.find(rows.front()->family);
    print_family(rows, question == results.questions.end() ? "" : question->second, console);
  }
}

void print_totals(const Results& results, Console& console) {
  std::map<Outcome, std::size_t> counts;
  for (const Summary& row : results.rows) ++counts[row.outcome];
  std::vector<std::string> parts;
  bool any_failure = false;
  for (const auto& [outcome, count] : counts) {
    parts.push_back(fmt::format("{} {}", count, to_string(outcome)));
    any_failure = any_failure || is_failure(outcome);
  }
  console.line();
  console.paragraph(fmt::format("{}: {}", counted(results.rows.size(), "case"), join(parts)),
                    any_failure ? Style::bad : Style::plain);
}

}  // namespace launchbench

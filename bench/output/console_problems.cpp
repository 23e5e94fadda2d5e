#include "output/console_problems.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <vector>

#include "core/text.hpp"
#include "core/unshared_batches.hpp"

namespace launchbench {
namespace {

constexpr std::size_t max_reasons_named = 3;
constexpr std::size_t max_reason_width = 160;

void print_skipped(const Results& results, Console& console, const std::string& hidden_note) {
  std::map<std::string, std::size_t> counts;
  for (const Summary& row : results.rows) {
    if (row.outcome == Outcome::skipped && row.note != hidden_note) ++counts[row.note];
  }
  using Reason = std::pair<std::string, std::size_t>;
  std::vector<Reason> reasons{counts.begin(), counts.end()};
  std::ranges::stable_sort(reasons, std::greater{}, &Reason::second);

  std::size_t unnamed = 0;
  for (std::size_t i = 0; i < reasons.size(); ++i) {
    const auto& [note, count] = reasons[i];
    if (i < max_reasons_named) {
      console.paragraph(fmt::format("{} skipped: {}", count, shorten(note, max_reason_width)),
                        Style::dim, 2);
    } else {
      unnamed += count;
    }
  }
  if (unnamed > 0) {
    console.paragraph(fmt::format("{} skipped for other reasons", unnamed), Style::dim, 2);
  }
}

void print_warnings(const Results& results, Console& console) {
  std::map<Warning, std::size_t> counts;
  for (const Summary& row : results.rows) {
    for (const Warning warning : row.warnings) ++counts[warning];
  }
  for (const auto& [warning, count] : counts) {
    console.paragraph(fmt::format("{} {}: {}", count, to_string(warning), advice(warning)),
                      Style::warning, 2);
  }
}

}  // namespace

void print_shared_cores(const Results& results, Console& console) {
  const auto shared = std::ranges::count_if(results.rows, [](const Summary& row) {
    return row.metric_or_zero(shared_core_metric) > most_shared_percent;
  });
  if (shared == 0) return;
  console.paragraph(fmt::format("{} timed on a CPU core that other work shared, which slows calls "
                                "on the host; {} in results.csv says which",
                                shared, shared_core_metric),
                    Style::dim, 2);
}

void print_problems(const Results& results, Console& console, const std::string& hidden_note) {
  print_skipped(results, console, hidden_note);
  print_warnings(results, console);
  print_shared_cores(results, console);
  const auto wide = std::ranges::count_if(results.rows, &Summary::has_wide_interval);
  if (wide > 0) {
    console.paragraph(fmt::format("{} with an interval beyond ±5%, marked ~ in the tables", wide),
                      Style::dim, 2);
  }
}

}  // namespace launchbench

#pragma once

#include <map>
#include <string>
#include <vector>

#include "output/results.hpp"
#include "output/table.hpp"

namespace launchbench {

/// Numbers each distinct note of a table, to be printed once beneath it.
class Footnotes {
 public:
  /// The marks for a row's note and warnings, such as "1,3".
  std::string marks_for(const Summary& row);
  void print(Console& console) const;

 private:
  std::map<std::string, std::size_t> numbers_;
  std::vector<std::string> texts_;
};

/// The median, or the outcome of a case that has none.
std::string median_cell(const Summary& row);
std::string interval_cell(const Summary& row);
/// Empty when the row lacks the metric.
std::string metric_cell(const Summary& row, const std::string& metric);
Style style_of(const Summary& row);

void print_machine(const Results& results, Console& console);
/// A table for each family. Skipped rows with `hidden_note` are left out.
void print_families(const Results& results, Console& console, const std::string& hidden_note);
/// One line with the count of each outcome.
void print_totals(const Results& results, Console& console);

}  // namespace launchbench

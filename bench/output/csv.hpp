#pragma once

#include <ostream>
#include <string>
#include <string_view>
#include <vector>

namespace launchbench {

/// Writes one RFC 4180 row. Text that a spreadsheet would run as a formula gets a leading '.
void write_csv_row(std::ostream& out, const std::vector<std::string>& cells);
/// The cells of one line of CSV.
std::vector<std::string> parse_csv_row(std::string_view line);

/// The precision of every result file, so that they agree to the digit.
double rounded(double value);
/// A number written plainly, with no exponent.
std::string plain_number(double value);

}  // namespace launchbench

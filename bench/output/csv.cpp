#include "output/csv.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/json.hpp"
#include "core/text.hpp"
#include "core/values.hpp"

namespace launchbench {
namespace {

// The JSON writer's rule for bytes that are not UTF-8, so that both files hold the same names.
std::string valid_utf8(const std::string& text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return text;
  return Json::parse(dump(text));
}

std::string escaped(const std::string& text) {
  std::string cell = valid_utf8(text);
  if (!cell.empty() && contains("=+-@\t\r'", cell.substr(0, 1)) && !parse_real(cell)) {
    cell.insert(0, "'");
  }
  if (cell.find_first_of(",;\t\"\r\n") == std::string::npos) return cell;
  return '"' + replace_all(cell, "\"", "\"\"") + '"';
}

}  // namespace

void write_csv_row(std::ostream& out, const std::vector<std::string>& cells) {
  const char* separator = "";
  for (const auto& cell : cells) out << std::exchange(separator, ",") << escaped(cell);
  out << "\r\n";
}

std::vector<std::string> parse_csv_row(std::string_view line) {
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (quoted && line.substr(i, 2) == "\"\"") {
      cells.back() += line[++i];
    } else if (line[i] == '"') {
      quoted = !quoted;
    } else if (line[i] == ',' && !quoted) {
      cells.emplace_back();
    } else {
      cells.back() += line[i];
    }
  }
  return cells;
}

double rounded(double value) {
  if (value == 0 || std::abs(value) >= 1e12) return value;
  // Three decimals, or four significant digits where that is more.
  const double decimals = std::clamp(3 - std::floor(std::log10(std::abs(value))), 3.0, 22.0);
  const double scale = std::pow(10.0, decimals);
  return std::round(value * scale) / scale;
}

std::string plain_number(double value) {
  std::array<char, 400> digits{};
  const auto written =
      std::to_chars(digits.begin(), digits.end(), rounded(value), std::chars_format::fixed);
  return {digits.data(), written.ptr};
}

}  // namespace launchbench

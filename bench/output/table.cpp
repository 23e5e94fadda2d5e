#include "output/table.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <iostream>

#include "core/text.hpp"
#include "os/files.hpp"

namespace launchbench {
namespace {

constexpr std::size_t gap = 2;
constexpr std::size_t narrowest_cell = 4;

std::size_t total_width(const std::vector<std::size_t>& widths) {
  std::size_t total = 0;
  for (const std::size_t width : widths) total += width > 0 ? width + gap : 0;
  return total;
}

}  // namespace

Console Console::standard() {
  const bool colour =
      isatty(STDOUT_FILENO) != 0 && !environment("NO_COLOR") && environment("TERM") != "dumb";
  return {std::cout, colour};
}

void Console::line(std::string_view text, Style style) {
  constexpr std::array codes{"", "\033[1m", "\033[2m", "\033[32m", "\033[33m", "\033[31m"};
  const bool styled = colour_ && style != Style::plain;
  if (styled) out_ << codes.at(static_cast<std::size_t>(style));
  out_ << printable(text) << (styled ? "\033[0m\n" : "\n");
}

void Console::paragraph(std::string_view text, Style style, std::size_t indent) {
  for (const auto& part : wrap(text, console_width - indent)) {
    line(std::string(indent, ' ') + part, style);
  }
}

void Table::add(std::vector<std::string> cells, Style style) {
  cells.resize(columns_.size());
  rows_.emplace_back(std::move(cells), style);
}

std::vector<std::size_t> Table::fitted_widths() const {
  std::vector<std::size_t> widths(columns_.size(), 0);
  for (std::size_t i = 0; i < widths.size(); ++i) {
    for (const auto& [cells, style] : rows_) widths[i] = std::max(widths[i], columns(cells[i]));
    if (widths[i] > 0) widths[i] = std::max(widths[i], columns(columns_[i].heading));
  }
  for (std::size_t i = widths.size(); i-- > 0 && total_width(widths) > console_width;) {
    if (columns_[i].optional) widths[i] = 0;
  }
  while (total_width(widths) > console_width) {
    // Names give way before figures do.
    std::size_t* widest = nullptr;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      const bool wider = widths[i] > (widest != nullptr ? *widest : narrowest_cell);
      if (columns_[i].left_aligned && !columns_[i].identifies && wider) widest = &widths[i];
    }
    if (widest == nullptr) break;
    --*widest;
  }
  return widths;
}

void Table::print(Console& console) const {
  const auto widths = fitted_widths();
  const auto print_row = [&](const std::vector<std::string>& cells, Style style) {
    std::string text;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string cell = shorten(cells[i], widths[i]);
      const std::string padding(widths[i] - columns(cell), ' ');
      text.append(gap, ' ').append(columns_[i].left_aligned ? cell + padding : padding + cell);
    }
    console.line(text.erase(text.find_last_not_of(' ') + 1), style);
  };
  std::vector<std::string> headings(columns_.size());
  std::ranges::transform(columns_, headings.begin(), &Column::heading);
  print_row(headings, Style::dim);
  for (const auto& [cells, style] : rows_) print_row(cells, style);
}

}  // namespace launchbench

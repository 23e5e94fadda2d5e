#pragma once

#include <cstdint>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

namespace launchbench {

inline constexpr std::size_t console_width = 100;

enum class Style : std::uint8_t { plain, bold, dim, good, warning, bad };

/// Text output that fits the console, in colour only when asked.
class Console {
 public:
  Console(std::ostream& out, bool colour) : out_{out}, colour_{colour} {}
  /// Standard output, coloured when it is a terminal and NO_COLOR is not set.
  static Console standard();

  void line(std::string_view text = {}, Style style = Style::plain);
  /// Wraps `text` to the console's width.
  void paragraph(std::string_view text, Style style = Style::plain, std::size_t indent = 0);

 private:
  std::ostream& out_;
  bool colour_;
};

struct Column {
  std::string heading{};
  bool left_aligned{false};
  bool optional{false};    ///< Dropped, from the right, while the table is too wide.
  bool identifies{false};  ///< Tells the rows apart, so it is never shortened.
};

class Table {
 public:
  explicit Table(std::vector<Column> columns) : columns_{std::move(columns)} {}

  void add(std::vector<std::string> cells, Style style = Style::plain);
  /// Leaves out columns with no content, then optional ones, then shortens the widest cells.
  void print(Console& console) const;

 private:
  [[nodiscard]] std::vector<std::size_t> fitted_widths() const;

  std::vector<Column> columns_;
  std::vector<std::pair<std::vector<std::string>, Style>> rows_;
};

}  // namespace launchbench

#include "tune/verdict/axis_columns.hpp"

#include <algorithm>

namespace launchbench::tune {

AxisColumns::AxisColumns(const std::vector<AxisPoint>& rows) {
  if (rows.empty()) return;
  for (const auto& axis : rows.front()) {
    const auto has_it = [&](const AxisPoint& row) {
      return std::ranges::count(row, axis.first, &AxisPoint::value_type::first) > 0;
    };
    if (std::ranges::all_of(rows, has_it)) common_.push_back(axis.first);
  }
}

std::vector<Column> AxisColumns::columns() const {
  std::vector<Column> all;
  for (const auto& name : common_)
    all.push_back({.heading = name, .left_aligned = true, .identifies = true});
  all.push_back({.heading = "configuration", .left_aligned = true, .identifies = true});
  return all;
}

std::vector<std::string> AxisColumns::cells(const AxisPoint& row) const {
  const Point point{row};
  std::vector<std::string> all;
  for (const auto& name : common_) all.push_back(point.text(name));
  AxisPoint others = row;
  std::erase_if(others,
                [&](const auto& value) { return std::ranges::count(common_, value.first) > 0; });
  all.push_back(label_of(others));
  return all;
}

}  // namespace launchbench::tune

// The columns that say which configuration a row of a table is.
#pragma once

#include <string>
#include <vector>

#include "output/table.hpp"
#include "tune/job/configuration.hpp"

namespace launchbench::tune {

class AxisColumns {
 public:
  /// A column for each axis, but where the rows have different axes, one for all that some lack.
  explicit AxisColumns(const std::vector<AxisPoint>& rows);

  [[nodiscard]] std::vector<Column> columns() const;
  [[nodiscard]] std::vector<std::string> cells(const AxisPoint& row) const;

 private:
  std::vector<std::string> common_;
};

}  // namespace launchbench::tune

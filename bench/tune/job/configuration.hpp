// One point of a sweep.
#pragma once

#include <compare>
#include <string>
#include <vector>

#include "launchbench/benchmark.hpp"
#include "tune/job/expression.hpp"

namespace launchbench::tune {

using AxisPoint = decltype(Point::values);

/// What makes one compilation differ from another.
struct BinaryKey {
  std::string function{};  ///< The kernel or the entry; empty when the file's only kernel is meant.
  std::string reference{};
  std::vector<std::pair<std::string, std::string>> defines{};
  std::vector<std::string> flags{};

  auto operator<=>(const BinaryKey&) const = default;
};

struct Configuration {
  AxisPoint chosen{};  ///< A value on each of the sweep's dimensions, as it was written.
  /// The axes, then the block, the grid if it is swept, and the cluster. These name its row.
  AxisPoint values{};
  AxisPoint facts{};    ///< The other names that expressions can use, such as sm_count.
  LaunchShape shape{};  ///< Its cluster is zeros unless --cluster is given.
  BinaryKey key{};

  /// All names, with block, block.x and so on.
  [[nodiscard]] Scope scope() const;
};

/// Adds NAME.x, NAME.y, NAME.z and their product as NAME. Throws UsageError for an overflow.
void add_shape(Scope& scope, const std::string& name, const Shape& shape);
/// Such as "n=1024 block=32".
std::string label_of(const AxisPoint& values, std::string_view separator = " ");

}  // namespace launchbench::tune

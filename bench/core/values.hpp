// The VALUES of `--axis NAME=VALUES`. Every function throws UsageError for bad text.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/launch_shape.hpp"

namespace launchbench {

inline constexpr std::size_t max_cases = 100'000;

struct AxisValues {
  std::string name{};
  std::vector<std::string> values{};
};

/// A whole number with an optional Ki, Mi, Gi, k, M or G; nothing for other text.
std::optional<std::int64_t> parse_integer(std::string_view text);
/// A finite real number; nothing for other text.
std::optional<double> parse_real(std::string_view text);
/// "32", "32x8" or "8x8x4", padded with ones; nothing for other text.
std::optional<Shape> parse_shape(std::string_view text);
/// Leaves out trailing ones: "32", "32x8".
std::string format_shape(const Shape& shape);

/// Expands a list of numbers, ranges (`32:1024:+32`, `1Ki:64Mi:*2`), shapes and words.
/// Numbers come back written plainly.
std::vector<std::string> parse_values(std::string_view text);
/// Parses NAME=VALUES entries; a name may appear once.
std::vector<AxisValues> parse_axes(const std::vector<std::string>& entries);
/// Refuses a name that cannot be a column of its own in the results.
void require_column_name(std::string_view name);

/// The number of combinations; a double, because it may be far beyond any integer.
double count_combinations(const std::vector<AxisValues>& axes);
[[noreturn]] void refuse_case_count(double count);

/// Calls `visit` with each combination as (name, value) pairs. The last axis varies fastest.
template <class Visit>
void for_each_combination(const std::vector<AxisValues>& axes, const Visit& visit) {
  std::vector<std::size_t> position(axes.size(), 0);
  std::vector<std::pair<std::string, std::string>> values(axes.size());
  for (bool more = true; more;) {
    for (std::size_t i = 0; i < axes.size(); ++i) {
      values[i] = {axes[i].name, axes[i].values[position[i]]};
    }
    visit(values);
    more = false;
    for (std::size_t i = axes.size(); i-- > 0 && !more;) {
      more = ++position[i] < axes[i].values.size();
      if (!more) position[i] = 0;
    }
  }
}

}  // namespace launchbench

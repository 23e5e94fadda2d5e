// The --axis options of `tune`, and the lists of shapes that are swept like them.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/values.hpp"

namespace launchbench::tune {

inline constexpr const char* sm_count_name = "sm_count";
inline constexpr const char* resident_blocks_name = "resident_blocks";

struct ParsedAxes {
  std::vector<AxisValues> axes{};
  std::set<std::string> computed{};  ///< Those whose values are expressions of other names.
};

/// Throws UsageError.
ParsedAxes parse_tuning_axes(const std::vector<std::string>& entries);
/// The NAME of NAME=VALUES.
std::string name_of_axis(const std::string& entry);

/// Numbers, shapes and ranges are values to sweep; anything else is one expression.
bool is_value_list(const std::string& text);
/// The distinct shapes in a list such as "64,128:512:*2,32x8", as an axis. Throws UsageError.
AxisValues shapes_to_sweep(const std::string& name, const std::string& list);

}  // namespace launchbench::tune

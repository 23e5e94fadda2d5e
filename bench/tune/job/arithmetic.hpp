// Checked arithmetic on exact fractions and reals. Errors are std::domain_error.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace launchbench::tune {

struct Value {
  std::int64_t numerator{0};
  std::int64_t denominator{1};   ///< Positive. Above 1 only inside ceil and floor.
  std::optional<double> real{};  ///< When set, the value is this instead.

  [[nodiscard]] double approximate() const;
  [[nodiscard]] bool is_true() const { return approximate() != 0; }
};

/// With `exact`, `/` on integers gives a fraction rather than rounding towards zero.
Value apply_operator(std::string_view symbol, const Value& left, const Value& right, bool exact);
bool is_function(std::string_view name);
Value apply_function(std::string_view name, const std::vector<Value>& arguments);

}  // namespace launchbench::tune

// The arithmetic of --grid, --block, --args and the like.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/values.hpp"

namespace launchbench::tune {

inline constexpr std::size_t max_expression_bytes = 4096;
inline constexpr int max_expression_depth = 64;

using Number = std::variant<std::int64_t, double>;
/// The value of each name, as text: an axis may hold words, which only templates and macros take.
using Scope = std::map<std::string, std::string>;

double as_real(const Number& number);
std::string to_text(const Number& number);

/// C's operators on 64-bit integers and reals, with ceil, floor, min, max, log2, sqrt and sizeof.
/// Division is exact inside ceil and floor. Every error is a UsageError that points at its place.
struct Expression {
  std::string origin{};  ///< Such as "--grid".
  std::string text{};

  [[nodiscard]] Number number(const Scope& scope) const;
  /// Refuses a fraction, or a value below `least`.
  [[nodiscard]] std::int64_t integer(const Scope& scope, std::int64_t least) const;
  /// One to three positive extents, separated by x or by commas.
  [[nodiscard]] Shape shape(const Scope& scope) const;
  /// Checks the syntax, and that every name is in `scope`, without evaluating. Gives the names.
  [[nodiscard]] std::set<std::string> names(const Scope& scope) const;
};

/// Where the bracket opens that `text` ends by closing.
std::size_t opening_of_last(std::string_view text, char open);
/// Whether the character at `at` is a < that is not part of << or <=.
bool opens_template_arguments(std::string_view text, std::size_t at);
/// Splits at the commas that no brackets or quotes enclose. `angles` makes <> brackets too.
std::vector<std::string> split_outside_brackets(std::string_view text, bool angles);

}  // namespace launchbench::tune

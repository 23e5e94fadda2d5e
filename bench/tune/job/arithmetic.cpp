#include "tune/job/arithmetic.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <string>
#include <utility>

namespace launchbench::tune {
namespace {

__extension__ using Wide = __int128;

Value fraction(Wide numerator, Wide denominator) {
  if (denominator == 0) throw std::domain_error{"division by zero"};
  Wide divisor = denominator;
  for (Wide rest = numerator; rest != 0;) divisor = std::exchange(rest, divisor % rest);
  if ((divisor < 0) != (denominator < 0)) divisor = -divisor;
  numerator /= divisor;
  denominator /= divisor;
  using Limits = std::numeric_limits<std::int64_t>;
  if (numerator > Limits::max() || numerator < Limits::min() || denominator > Limits::max()) {
    throw std::domain_error{"overflow of a 64-bit integer"};
  }
  return {static_cast<std::int64_t>(numerator), static_cast<std::int64_t>(denominator)};
}

Value real(double value) {
  if (!std::isfinite(value)) throw std::domain_error{"overflow, or no real result"};
  return {.real = value};
}

int compare(const Value& left, const Value& right) {
  const auto order = [](auto a, auto b) {
    return static_cast<int>(a > b) - static_cast<int>(a < b);
  };
  if (left.real || right.real) return order(left.approximate(), right.approximate());
  return order(Wide{left.numerator} * right.denominator, Wide{right.numerator} * left.denominator);
}

std::optional<bool> apply_comparison(std::string_view symbol, const Value& left,
                                     const Value& right) {
  if (symbol == "&&") return left.is_true() && right.is_true();
  if (symbol == "||") return left.is_true() || right.is_true();
  const int order = compare(left, right);
  if (symbol == "==") return order == 0;
  if (symbol == "!=") return order != 0;
  if (symbol == "<=") return order <= 0;
  if (symbol == ">=") return order >= 0;
  if (symbol == "<") return order < 0;
  if (symbol == ">") return order > 0;
  return std::nullopt;
}

Value apply_to_integers(std::string_view symbol, const Value& left, const Value& right) {
  if (left.real || right.real || left.denominator != 1 || right.denominator != 1) {
    throw std::domain_error{std::string{symbol} + " takes whole numbers"};
  }
  const Wide a = left.numerator;
  const Wide b = right.numerator;
  if (symbol == "&") return {left.numerator & right.numerator};
  if (symbol == "<<" || symbol == ">>") {
    if (b < 0 || b > 63) throw std::domain_error{"overflow: a shift takes 0 to 63 places"};
    return fraction(symbol == "<<" ? a * (Wide{1} << b) : a >> b, 1);
  }
  if (b == 0) throw std::domain_error{"division by zero"};
  return fraction(symbol == "%" ? a % b : a / b, 1);
}

Value rounded_to_integer(const Value& value, bool up) {
  if (value.real) {
    const double whole = up ? std::ceil(*value.real) : std::floor(*value.real);
    if (std::abs(whole) >= 0x1p63) throw std::domain_error{"overflow of a 64-bit integer"};
    return {static_cast<std::int64_t>(whole)};
  }
  const std::int64_t rest = value.numerator % value.denominator;
  const int step = up ? static_cast<int>(rest > 0) : -static_cast<int>(rest < 0);
  return {value.numerator / value.denominator + step};
}

}  // namespace

double Value::approximate() const {
  return real.value_or(static_cast<double>(numerator) / static_cast<double>(denominator));
}

Value apply_operator(std::string_view symbol, const Value& left, const Value& right, bool exact) {
  if (const auto truth = apply_comparison(symbol, left, right)) return {*truth ? 1 : 0};
  const bool is_real = left.real || right.real;
  const double x = left.approximate();
  const double y = right.approximate();
  const Wide a = Wide{left.numerator} * right.denominator;
  const Wide b = Wide{right.numerator} * left.denominator;
  const Wide common = Wide{left.denominator} * right.denominator;
  if (symbol == "+") return is_real ? real(x + y) : fraction(a + b, common);
  if (symbol == "-") return is_real ? real(x - y) : fraction(a - b, common);
  if (symbol == "*") {
    return is_real ? real(x * y) : fraction(Wide{left.numerator} * right.numerator, common);
  }
  if (symbol == "/" && (is_real || exact)) {
    if (y == 0) throw std::domain_error{"division by zero"};
    return is_real ? real(x / y) : fraction(a, b);
  }
  return apply_to_integers(symbol, left, right);
}

bool is_function(std::string_view name) {
  constexpr std::array names{"ceil", "floor", "min", "max", "log2", "sqrt"};
  return std::ranges::find(names, name) != names.end();
}

Value apply_function(std::string_view name, const std::vector<Value>& arguments) {
  const auto less = [](const Value& a, const Value& b) { return compare(a, b) < 0; };
  if (name == "min") return std::ranges::min(arguments, less);
  if (name == "max") return std::ranges::max(arguments, less);
  if (arguments.size() != 1) throw std::domain_error{std::string{name} + " takes one argument"};
  if (name == "log2") return real(std::log2(arguments.front().approximate()));
  if (name == "sqrt") return real(std::sqrt(arguments.front().approximate()));
  return rounded_to_integer(arguments.front(), name == "ceil");
}

}  // namespace launchbench::tune

#include "core/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <unordered_set>

#include "core/text.hpp"
#include "os/errors.hpp"

namespace launchbench {
namespace {

constexpr std::size_t max_word_bytes = 200;

std::optional<std::int64_t> suffix_factor(std::string_view suffix) {
  if (suffix.empty()) return 1;
  if (suffix == "Ki") return 1LL << 10;
  if (suffix == "Mi") return 1LL << 20;
  if (suffix == "Gi") return 1LL << 30;
  if (suffix == "k") return 1'000;
  if (suffix == "M") return 1'000'000;
  if (suffix == "G") return 1'000'000'000;
  return std::nullopt;
}

void append_range(std::string_view item, std::vector<std::string>& values) {
  const auto bad = [&](std::string_view cause) {
    return UsageError{fmt::format("range '{}' {}", shorten(item), cause)};
  };
  const auto parts = split(item, ':');
  if (parts.size() != 3 || !(parts[2].starts_with('+') || parts[2].starts_with('*'))) {
    throw bad("must be FIRST:LAST:+STEP or FIRST:LAST:*FACTOR");
  }
  const auto first = parse_integer(parts[0]);
  const auto last = parse_integer(parts[1]);
  const auto step = parse_integer(parts[2].substr(1));
  if (!first || !last || !step) throw bad("takes whole numbers");
  if (*first > *last) throw bad("starts after its end");
  const bool multiply = parts[2].front() == '*';
  if (multiply && (*step < 2 || *first < 1))
    throw bad("needs a start of 1 and a factor of 2 or more");
  if (*step < 1) throw bad("needs a step of 1 or more");
  if (!multiply) {
    const auto span = static_cast<std::uint64_t>(*last) - static_cast<std::uint64_t>(*first);
    const std::uint64_t steps = span / static_cast<std::uint64_t>(*step);
    const double count = static_cast<double>(steps) + 1 + static_cast<double>(values.size());
    if (count > max_cases) refuse_case_count(count);
  }
  for (std::int64_t value = *first; value <= *last;) {
    values.push_back(std::to_string(value));
    const bool overflowed = multiply ? __builtin_mul_overflow(value, *step, &value)
                                     : __builtin_add_overflow(value, *step, &value);
    if (overflowed) break;
  }
}

std::string canonical(const std::string& item) {
  if (const auto number = parse_integer(item)) return std::to_string(*number);
  if (item.empty()) throw UsageError{"a value is empty"};
  if (item.size() > max_word_bytes) {
    throw UsageError{fmt::format("value '{}' is over {} bytes", shorten(item, 30), max_word_bytes)};
  }
  if (contains(item, "/") || printable(item) != item) {
    throw UsageError{fmt::format("value '{}' holds a slash or a control character", shorten(item))};
  }
  return item;
}

}  // namespace

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), value);
  const auto factor = suffix_factor({rest, text.end()});
  if (error == std::errc::invalid_argument || !factor) return std::nullopt;
  if (error != std::errc{} || __builtin_mul_overflow(value, *factor, &value)) {
    throw UsageError{fmt::format("{} overflows a 64-bit integer", shorten(text))};
  }
  return value;
}

std::optional<double> parse_real(std::string_view text) {
  double value = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || rest != text.end() || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::optional<Shape> parse_shape(std::string_view text) {
  const auto parts = split(text, 'x');
  Shape shape{1, 1, 1};
  if (parts.size() > shape.size()) return std::nullopt;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const auto extent = parse_integer(parts[i]);
    if (!extent) return std::nullopt;
    shape[i] = *extent;
  }
  return shape;
}

std::string format_shape(const Shape& shape) {
  if (shape[2] != 1) return fmt::format("{}x{}x{}", shape[0], shape[1], shape[2]);
  if (shape[1] != 1) return fmt::format("{}x{}", shape[0], shape[1]);
  return std::to_string(shape[0]);
}

std::vector<std::string> parse_values(std::string_view text) {
  std::vector<std::string> listed;
  for (const auto& item : split(text, ',')) {
    if (contains(item, ":") && !contains(item, "::")) {
      append_range(item, listed);
    } else {
      listed.push_back(canonical(item));
    }
    if (listed.size() > max_cases) refuse_case_count(static_cast<double>(listed.size()));
  }
  // Ranges may overlap, and a case can run only once.
  std::unordered_set<std::string> seen;
  std::erase_if(listed, [&](const auto& value) { return !seen.insert(value).second; });
  return listed;
}

std::vector<AxisValues> parse_axes(const std::vector<std::string>& entries) {
  std::vector<AxisValues> axes;
  for (const auto& entry : entries) {
    const auto equals = entry.find('=');
    const std::string name{trim(entry.substr(0, equals))};
    if (equals == std::string::npos || !is_identifier(name)) {
      throw UsageError{fmt::format("--axis takes NAME=VALUES, not '{}'", shorten(entry))};
    }
    if (std::ranges::count(axes, name, &AxisValues::name) > 0) {
      throw UsageError{fmt::format("--axis {} is given twice", name)};
    }
    try {
      axes.push_back({name, parse_values(entry.substr(equals + 1))});
    } catch (const UsageError& error) {
      throw UsageError{fmt::format("--axis {}: {}", name, error.what())};
    }
  }
  return axes;
}

void require_column_name(std::string_view name) {
  static const std::unordered_set<std::string_view> taken{
      "name",      "family",      "timer",          "outcome",         "median_ns",
      "ci_low_ns", "ci_high_ns",  "min_ns",         "p99_ns",          "samples",
      "verified",  "note",        "p25_ns",         "p75_ns",          "repetitions",
      "gpu",       "stop_reason", "bandwidth_gb_s", "percent_of_peak", "process_sd_ns"};
  if (name.empty() || taken.contains(name)) {
    throw UsageError{
        fmt::format("'{}' is a column of the results; choose another name", shorten(name))};
  }
}

double count_combinations(const std::vector<AxisValues>& axes) {
  double count = 1;
  for (const auto& axis : axes) count *= static_cast<double>(axis.values.size());
  return count;
}

void refuse_case_count(double count) {
  throw UsageError{fmt::format("that makes {:.0f} cases, and the limit is {}; narrow the axes",
                               count, max_cases)};
}

}  // namespace launchbench

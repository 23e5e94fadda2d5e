#include "core/filter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "core/text.hpp"
#include "os/errors.hpp"

namespace launchbench {
namespace {

constexpr std::size_t max_pattern_bytes = 8192;
constexpr long max_groups = 256;
constexpr double max_repeat_product = 10'000;

// regcomp recurses into groups and unrolls counted repeats, so both need a bound.
void require_modest(const std::string& pattern) {
  double repeats = 1;
  for (auto at = pattern.find('{'); at != std::string::npos; at = pattern.find('{', at + 1)) {
    char* rest = nullptr;
    const long low = std::strtol(pattern.c_str() + at + 1, &rest, 10);
    const long high = *rest == ',' ? std::strtol(rest + 1, nullptr, 10) : 0;
    repeats *= static_cast<double>(std::max({low, high, 1L}));
  }
  if (pattern.size() > max_pattern_bytes || std::ranges::count(pattern, '(') > max_groups ||
      repeats > max_repeat_product) {
    throw UsageError{fmt::format(
        "the filter is too large: the limits are {} bytes, {} groups and {} counted repeats",
        max_pattern_bytes, max_groups, max_repeat_product)};
  }
}

}  // namespace

Filter::Filter(const std::string& pattern) : negated_{pattern.starts_with('-')} {
  require_modest(pattern);
  // POSIX has no \d, and would quietly read it as a letter.
  const std::string expression =
      pattern == "all" ? "" : replace_all(pattern.substr(negated_ ? 1 : 0), "\\d", "[0-9]");
  if (const int error = regcomp(&compiled_, expression.c_str(), REG_EXTENDED | REG_NOSUB)) {
    std::array<char, 128> cause{};
    regerror(error, &compiled_, cause.data(), cause.size());
    throw UsageError{fmt::format("the filter '{}' is not a valid regular expression: {}",
                                 shorten(pattern), cause.data())};
  }
}

bool Filter::matches(const std::string& name) const {
  return (regexec(&compiled_, name.c_str(), 0, nullptr, 0) == 0) != negated_;
}

std::string exact_pattern(const std::string& text) {
  std::string pattern = "^";
  for (const char c : text) {
    if (contains(R"(.[\(){*+?|^$)", {&c, 1})) pattern += '\\';
    pattern += c;
  }
  return pattern + "$";
}

}  // namespace launchbench

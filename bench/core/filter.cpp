#include "core/filter.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "core/text.hpp"
#include "os/errors.hpp"

namespace launchbench {
namespace {

Pattern pattern_in(const std::string& filter) {
  try {
    return Pattern{filter == "all" ? "" : filter.substr(filter.starts_with('-') ? 1 : 0)};
  } catch (const std::invalid_argument& fault) {
    throw UsageError{fmt::format("the filter '{}' {}", shorten(filter), fault.what())};
  }
}

}  // namespace

Filter::Filter(const std::string& pattern)
    : pattern_{pattern_in(pattern)}, negated_{pattern.starts_with('-')} {}

bool Filter::matches(const std::string& name) const {
  return pattern_.is_found_in(name) != negated_;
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

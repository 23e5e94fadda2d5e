#pragma once

#include <string>

#include "base/pattern.hpp"

namespace launchbench {

/// Matches names as Google Benchmark does: a POSIX extended expression found anywhere in the
/// name, negated by a leading '-'. Empty and "all" match everything.
class Filter {
 public:
  /// Throws UsageError for a bad or oversized expression.
  explicit Filter(const std::string& pattern);

  [[nodiscard]] bool matches(const std::string& name) const;

 private:
  Pattern pattern_;
  bool negated_;
};

/// An expression that matches `text` and nothing else.
std::string exact_pattern(const std::string& text);

}  // namespace launchbench

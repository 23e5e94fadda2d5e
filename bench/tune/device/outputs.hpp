// Judging a kernel's output on the host.
#pragma once

#include <optional>
#include <string>

#include "tune/job/job.hpp"

namespace launchbench::tune {

/// Names the first NaN, which is also what unwritten real output holds.
std::optional<std::string> find_nan(const Buffer& buffer, const Bytes& contents);

/// What is compared and stored for an output: its contents, or for `sum`, their total.
Bytes comparable(const Buffer& buffer, Bytes contents);

/// Whether every value is zero or infinite, which a wrong kernel would produce as well.
bool is_blank(Scalar scalar, const Bytes& values);

/// Compares two such values. Integers must be equal. Reals may differ by
/// absolute + relative × |expected|, where absolute is by default 4 × relative × the spread of the
/// expected values.
class Comparison {
 public:
  Comparison(const Buffer& buffer, const Bytes& found, const Bytes& expected, Tolerance tolerance);

  /// Such as "argument 4, element 17 is 0.5, expected 2".
  [[nodiscard]] std::optional<std::string> first_mismatch() const;
  /// If `found` differs from `expected` only where it still holds its `initial` value, the share
  /// of its elements that do.
  [[nodiscard]] std::optional<double> share_left_undone(const Bytes& initial) const;

 private:
  [[nodiscard]] bool differs_at(std::size_t index) const;

  const Buffer& buffer_;
  Scalar scalar_;
  const Bytes& found_;
  const Bytes& expected_;
  std::size_t count_;  ///< 0 when the two are identical.
  Tolerance tolerance_;
};

}  // namespace launchbench::tune

// How far an output may be from the expected one, for `tune` and for Python's `compare`.
// kernels/elements.hpp applies it to each element.
#pragma once

#include <optional>
#include <vector>

#include "kernels/allowance.hpp"
#include "kernels/scalar.hpp"

namespace launchbench {

/// Negative for the default.
struct Tolerance {
  double relative{-1};
  double absolute{-1};

  bool operator==(const Tolerance&) const = default;
};

struct OutputTraits {
  kernels::Scalar scalar{
      kernels::Scalar::f32};  ///< Of the buffer, even where its total is compared.
  std::size_t count{0};       ///< Of the values compared.
  double spread{0};
  bool wide_data{false};
  bool has_response{false};  ///< Whether the reference can be run on nudged inputs.
  double first_spread{0};    ///< For wide data: the spread on the first set.
  /// The coarsest type that the values have been through before, where that is known.
  std::optional<kernels::Scalar> working_type{};
};

/// The share of a value that rounding to this type explains, with room for sums in another order.
double default_relative(kernels::Scalar scalar);
/// Values nearer to zero than this have no digits left, or may be flushed to zero.
double smallest_step_of(kernels::Scalar scalar);
kernels::Allowance allowance_for(const OutputTraits& output, Tolerance given);
/// A reference that rounds coarsely leaves a few elements unmoved by every nudge, by chance. They
/// get room like that of the others, whose responses have this spread.
void allow_for_typical_response(kernels::Allowance& allowance, double spread_of_responses);
/// By how much errors on wide data exceed those on the first set, since they grow as the values do.
double growth_of_errors(double spread, double first_spread);
/// How far the values other than zero lie from their middle. Cancellation errs in proportion to
/// this; their size would excuse a constant output where all of them lie close together.
double spread_of(std::vector<double> values);
/// The share by which inputs are moved, to learn how an output responds to rounding to this type.
double nudge_for(kernels::Scalar scalar, Tolerance given);

}  // namespace launchbench

// How far an output may be from the expected one. kernels/elements.hpp applies it to each element.
#pragma once

#include <vector>

#include "kernels/checking.hpp"
#include "tune/job/request.hpp"

namespace launchbench::tune {

struct OutputTraits {
  Scalar scalar{Scalar::f32};  ///< Of the buffer, even where its total is compared.
  std::size_t count{0};        ///< Of the values compared.
  double spread{0};
  bool wide_data{false};
  bool has_response{false};  ///< Whether the reference can be run on nudged inputs.
  double first_spread{0};    ///< For wide data: the spread on the first set.
};

kernels::Allowance allowance_for(const OutputTraits& output, Tolerance given);
/// How far the values other than zero lie from their middle. Cancellation errs in proportion to
/// this; their size would excuse a constant output where all of them lie close together.
double spread_of(std::vector<double> values);
/// The share by which inputs are moved, to learn how an output responds to rounding.
double nudge_for(const Launch& launch, Tolerance given);

}  // namespace launchbench::tune

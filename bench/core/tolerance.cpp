#include "core/tolerance.hpp"

#include <algorithm>
#include <cmath>

#include "core/statistics.hpp"

namespace launchbench {
namespace {

using kernels::Scalar;

constexpr double largest_nudge = 0.05;
constexpr double widest_input = 16;
// A response is the largest of a few normal variables, and so about four times its own spread. This
// allows half of what such an element gets.
constexpr double spreads_in_a_typical_response = 8;

// A right value of 8 bits may land one step from the reference's.
double relative_of_an_output(const OutputTraits& output) {
  const Scalar own = output.scalar;
  if (own == Scalar::e4m3 || own == Scalar::e5m2) return 2 * default_relative(own);
  return default_relative(own);
}

// An output of 8 bits is rounded once, at the end. No kernel adds up in such a type.
double relative_of_the_work(const OutputTraits& output) {
  const Scalar own = size_of(output.scalar) == 1 ? Scalar::bf16 : output.scalar;
  return std::max(default_relative(own), default_relative(output.working_type.value_or(own)));
}

}  // namespace

double default_relative(Scalar scalar) {
  switch (scalar) {
    case Scalar::f64: return 1e-10;
    case Scalar::f32: return 1e-4;
    // Two units in the last place.
    case Scalar::f16: return 2e-3;
    case Scalar::bf16: return 1.6e-2;
    // Half of one.
    case Scalar::e4m3: return 0.0625;
    case Scalar::e5m2: return 0.125;
    default: return 0;
  }
}

double smallest_step_of(Scalar scalar) {
  switch (scalar) {
    case Scalar::f64: return 0x1p-1022;
    case Scalar::f32:
    case Scalar::bf16: return 0x1p-126;
    case Scalar::f16: return 0x1p-24;
    case Scalar::e4m3: return 0x1p-9;
    case Scalar::e5m2: return 0x1p-16;
    default: return 0;
  }
}

kernels::Allowance allowance_for(const OutputTraits& output, Tolerance given) {
  if (!is_real(output.scalar)) return {};
  const bool is_default = given.relative < 0;
  const double of_the_work = is_default ? relative_of_the_work(output) : given.relative;
  kernels::Allowance allowance{
      .relative = is_default ? std::max(of_the_work, relative_of_an_output(output)) : of_the_work,
      .absolute = std::max(given.absolute, 0.0)};
  // --atol was chosen for the first set of data, so there it is the whole allowance.
  if (given.absolute >= 0 && !output.wide_data) return allowance;
  allowance.absolute *= growth_of_errors(output.spread, output.first_spread);
  allowance.of_neighbours = 4 * of_the_work;
  allowance.most = allowance.of_neighbours * output.spread;
  // Positive data seldom cancels, so there a large response is no excuse, unless it is all we have.
  const bool response_is_bounded = !output.wide_data && output.count >= 3;
  allowance.most_response = response_is_bounded ? allowance.most : HUGE_VAL;
  if (allowance.relative == 0 && allowance.absolute == 0) allowance.most_response = 0;
  // With no response, a field that is all rounding error of larger ones needs room for that.
  if (!output.has_response) allowance.least = allowance.most / 400;
  return allowance;
}

void allow_for_typical_response(kernels::Allowance& allowance, double spread_of_responses) {
  const double typical = spreads_in_a_typical_response * spread_of_responses;
  if (allowance.most <= 0 || typical <= allowance.most) return;
  allowance.of_neighbours *= typical / allowance.most;
  allowance.most = typical;
}

double growth_of_errors(double spread, double first_spread) {
  return first_spread > 0 ? std::max(spread / first_spread, 1.0) : widest_input;
}

double spread_of(std::vector<double> values) {
  std::erase_if(values, [](double value) { return value == 0 || !std::isfinite(value); });
  if (values.size() < 3) return 0;
  const double middle = median(values);
  for (double& value : values) value = std::abs(value - middle);
  return median(values);
}

double nudge_for(Scalar scalar, Tolerance given) {
  // For the 16-bit types, one unit in the last place.
  const double share = size_of(scalar) == 2 ? 0.5 : 1;
  return std::max(std::min(given.relative, largest_nudge), share * default_relative(scalar));
}

}  // namespace launchbench

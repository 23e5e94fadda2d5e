#include "tune/device/tolerance.hpp"

#include <algorithm>
#include <cmath>

#include "core/statistics.hpp"

namespace launchbench::tune {
namespace {

constexpr double largest_nudge = 0.05;
constexpr double widest_input = 16;

// Room for sums taken in another order; the 16-bit types get only two units in the last place.
double default_relative(Scalar scalar) {
  switch (scalar) {
    case Scalar::f64: return 1e-10;
    case Scalar::f32: return 1e-4;
    case Scalar::f16: return 2e-3;
    case Scalar::bf16: return 1.6e-2;
    default: return 0;
  }
}

}  // namespace

kernels::Allowance allowance_for(const OutputTraits& output, Tolerance given) {
  if (!is_real(output.scalar)) return {};
  kernels::Allowance allowance{
      .relative = given.relative < 0 ? default_relative(output.scalar) : given.relative,
      .absolute = std::max(given.absolute, 0.0)};
  // --atol was chosen for the first set of data, so there it is the whole allowance.
  if (given.absolute >= 0 && !output.wide_data) return allowance;
  // On wide data, errors grow as the values do.
  const double growth =
      output.first_spread > 0 ? output.spread / output.first_spread : widest_input;
  allowance.absolute *= std::max(growth, 1.0);
  allowance.of_neighbours = 4 * allowance.relative;
  allowance.most = allowance.of_neighbours * output.spread;
  // Positive data seldom cancels, so there a large response is no excuse, unless it is all we have.
  const bool response_is_bounded = !output.wide_data && output.count >= 3;
  allowance.most_response = response_is_bounded ? allowance.most : HUGE_VAL;
  if (allowance.relative == 0 && allowance.absolute == 0) allowance.most_response = 0;
  // With no response, a field that is all rounding error of larger ones needs room for that.
  if (!output.has_response) allowance.least = allowance.most / 400;
  return allowance;
}

double spread_of(std::vector<double> values) {
  std::erase_if(values, [](double value) { return value == 0 || !std::isfinite(value); });
  if (values.size() < 3) return 0;
  const double middle = median(values);
  for (double& value : values) value = std::abs(value - middle);
  return median(values);
}

double nudge_for(const Launch& launch, Tolerance given) {
  double nudge = std::max(given.relative, 0.0);
  for (const Buffer& buffer : launch.buffers) {
    if (!buffer.is_varied() && !buffer.is_output()) continue;
    // For the 16-bit types, one unit in the last place.
    const double share = size_of(buffer.scalar) == 2 ? 0.5 : 1;
    nudge = std::max(nudge, share * default_relative(buffer.scalar));
  }
  return std::min(nudge, largest_nudge);
}

}  // namespace launchbench::tune

#include "python/native/outputs.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <stdexcept>

#include "kernels/elements.hpp"
#include "tune/device/tolerance.hpp"

namespace launchbench::python {
namespace {

using kernels::Scalar;

constexpr std::ptrdiff_t values_sampled = 4096;

// At random, since a stride could meet only one field of a record.
std::vector<double> sample_of(std::span<const double> values) {
  std::vector<double> sample;
  std::ranges::sample(values, std::back_inserter(sample), values_sampled, std::mt19937_64{1});
  return sample;
}

}  // namespace

std::optional<std::size_t> first_difference(std::span<const double> found,
                                            std::span<const double> expected,
                                            const std::string& type, tune::Tolerance tolerance) {
  static const std::map<std::string, Scalar> scalars{{"float16", Scalar::f16},
                                                     {"bfloat16", Scalar::bf16},
                                                     {"float32", Scalar::f32},
                                                     {"float64", Scalar::f64}};
  if (found.size() != expected.size()) throw std::invalid_argument{"the sizes differ"};
  const tune::OutputTraits traits{scalars.at(type), expected.size(),
                                  tune::spread_of(sample_of(expected))};
  const kernels::Expected wanted{kernels::stored(Scalar::f64, expected.data()), expected.size(),
                                 tune::allowance_for(traits, tolerance)};
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (std::isnan(found[i]) && std::isnan(expected[i])) continue;
    if (!kernels::agrees(kernels::to_bits(found[i], Scalar::f64), wanted, i)) return i;
  }
  return std::nullopt;
}

}  // namespace launchbench::python

#include "tune/device/outputs.hpp"

#include <fmt/format.h>

#include <cmath>
#include <vector>

#include "core/statistics.hpp"

namespace launchbench::tune {
namespace {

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

// How far the values other than zero lie from their middle. Cancellation errs in proportion to
// this; their size would excuse a constant output where all of them lie close together.
double typical_spread(Scalar scalar, const Bytes& values, std::size_t count) {
  constexpr std::size_t looked_at = 4096;
  std::vector<double> seen;
  for (std::size_t i = 0; i < count; i += (count / looked_at) | 1U) {
    const auto value = static_cast<double>(load(scalar, values, i));
    if (value != 0 && std::isfinite(value)) seen.push_back(value);
  }
  if (seen.size() < 3) return 0;
  const double middle = median(seen);
  for (double& value : seen) value = std::abs(value - middle);
  return median(seen);
}

}  // namespace

std::optional<std::string> find_nan(const Buffer& buffer, const Bytes& contents) {
  if (!is_real(buffer.scalar)) return std::nullopt;
  const std::size_t width = size_of(buffer.scalar);
  for (std::size_t i = 0; i < buffer.count; ++i) {
    // Only a value whose top exponent bits are all set can be NaN; most are ruled out by one byte.
    if ((contents[(i + 1) * width - 1] & 0x7C) != 0x7C ||
        !std::isnan(load(buffer.scalar, contents, i))) {
      continue;
    }
    const bool poison = contents.substr(i * width, width) == Bytes(width, '\xFF');
    const bool unset = buffer.fill.kind == Fill::Kind::poison;
    return fmt::format(
        "{}, element {} {}{}", buffer.label, i, poison ? "was never written" : "is NaN",
        unset ? " (if the kernel adds to it or skips part, give it a fill: =zeros)" : "");
  }
  return std::nullopt;
}

Bytes comparable(const Buffer& buffer, Bytes contents) {
  if (buffer.role != Buffer::Role::sum) return contents;
  long double total = 0;
  for (std::size_t i = 0; i < buffer.count; ++i) total += load(buffer.scalar, contents, i);
  if (!is_real(buffer.scalar)) total = std::fmod(total, 0x1p63L);
  Bytes result(sizeof(double), '\0');
  store(comparable_scalar(buffer), result, 0, total);
  return result;
}

Comparison::Comparison(const Buffer& buffer, const Bytes& found, const Bytes& expected,
                       Tolerance tolerance)
    : buffer_{buffer},
      scalar_{comparable_scalar(buffer)},
      found_{found},
      expected_{expected},
      count_{found == expected ? 0 : found.size() / size_of(scalar_)},
      tolerance_{is_real(scalar_) ? tolerance : Tolerance{0, 0}} {
  if (found.size() != expected.size()) throw std::logic_error{"outputs of different sizes"};
  if (tolerance_.relative < 0) tolerance_.relative = default_relative(buffer.scalar);
  if (tolerance_.absolute < 0) {
    tolerance_.absolute = 4 * tolerance_.relative * typical_spread(scalar_, expected, count_);
  }
}

bool Comparison::differs_at(std::size_t index) const {
  const long double found = load(scalar_, found_, index);
  const long double expected = load(scalar_, expected_, index);
  const long double error = std::abs(found - expected);
  const long double allowed = tolerance_.absolute + tolerance_.relative * std::abs(expected);
  return found != expected && (!std::isfinite(error) || error > allowed);
}

std::optional<std::string> Comparison::first_mismatch() const {
  for (std::size_t i = 0; i < count_; ++i) {
    if (!differs_at(i)) continue;
    const int digits = scalar_ == Scalar::f64 || !is_real(scalar_) ? 20 : 8;
    return fmt::format(
        "{}, {} is {:.{}g}, expected {:.{}g}", buffer_.label,
        buffer_.role == Buffer::Role::sum ? "the total" : fmt::format("element {}", i),
        load(scalar_, found_, i), digits, load(scalar_, expected_, i), digits);
  }
  return std::nullopt;
}

std::optional<double> Comparison::share_left_undone(const Bytes& initial) const {
  std::size_t undone = 0;
  for (std::size_t i = 0; i < count_; ++i) {
    if (!differs_at(i)) continue;
    if (load(scalar_, found_, i) != load(scalar_, initial, i)) return std::nullopt;
    ++undone;
  }
  return undone == 0 ? 0 : static_cast<double>(undone) / static_cast<double>(count_);
}

bool is_blank(Scalar scalar, const Bytes& values) {
  for (std::size_t i = 0; i < values.size() / size_of(scalar); ++i) {
    if (const long double value = load(scalar, values, i); value != 0 && std::isfinite(value))
      return false;
  }
  return true;
}

}  // namespace launchbench::tune

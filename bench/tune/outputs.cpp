#include "tune/outputs.hpp"

#include <fmt/core.h>

#include <cmath>
#include <vector>

#include "core/statistics.hpp"

namespace launchbench::tune {
namespace {

// Room for sums taken in another order, and well short of a dropped or misplaced element.
double default_relative(Scalar scalar) {
  switch (scalar) {
    case Scalar::f64: return 1e-10;
    case Scalar::f32: return 1e-4;
    case Scalar::f16: return 1e-2;
    case Scalar::bf16: return 4e-2;
    default: return 0;
  }
}

// The median size of the values that are not zero, so that a few huge ones excuse nothing.
double typical_size(Scalar scalar, const Bytes& values, std::size_t count) {
  constexpr std::size_t looked_at = 4096;
  std::vector<double> sizes;
  for (std::size_t i = 0; i < count; i += (count / looked_at) | 1U) {
    const auto size = static_cast<double>(std::abs(load(scalar, values, i)));
    if (size > 0 && std::isfinite(size)) sizes.push_back(size);
  }
  return sizes.empty() ? 0 : median(sizes);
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

Scalar comparable_scalar(const Buffer& buffer) {
  if (buffer.role != Buffer::Role::sum) return buffer.scalar;
  return is_real(buffer.scalar) ? Scalar::f64 : Scalar::i64;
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
    tolerance_.absolute = tolerance_.relative * typical_size(scalar_, expected, count_);
  }
}

bool Comparison::differs_at(std::size_t index) const {
  const long double found = load(scalar_, found_, index);
  const long double expected = load(scalar_, expected_, index);
  const long double error = std::abs(found - expected);
  return found != expected &&
         !(std::isfinite(error) &&
           error <= tolerance_.absolute + tolerance_.relative * std::abs(expected));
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

bool Comparison::differs_only_where_untouched(const Bytes& initial) const {
  for (std::size_t i = 0; i < count_; ++i) {
    if (differs_at(i) && load(scalar_, found_, i) != load(scalar_, initial, i)) return false;
  }
  return true;
}

}  // namespace launchbench::tune

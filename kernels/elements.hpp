// The rules for one element: what a pattern holds, and when two values agree. The host can run them
// too, which is how they are tested without a GPU.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cmath>
#include <cstring>

#include "kernels/checking.hpp"

namespace launchbench::kernels {

/// An element's bytes, in the low end.
using Bits = std::uint64_t;

template <class To, class From>
LB_HOST_DEVICE To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

LB_HOST_DEVICE inline Bits read_bits(const void* data, Scalar scalar, std::size_t index) {
  switch (size_of(scalar)) {
    case 1: return static_cast<const std::uint8_t*>(data)[index];
    case 2: return static_cast<const std::uint16_t*>(data)[index];
    case 4: return static_cast<const std::uint32_t*>(data)[index];
    default: return static_cast<const std::uint64_t*>(data)[index];
  }
}

LB_HOST_DEVICE inline void write_bits(void* data, Scalar scalar, std::size_t index, Bits bits) {
  switch (size_of(scalar)) {
    case 1: static_cast<std::uint8_t*>(data)[index] = static_cast<std::uint8_t>(bits); break;
    case 2: static_cast<std::uint16_t*>(data)[index] = static_cast<std::uint16_t>(bits); break;
    case 4: static_cast<std::uint32_t*>(data)[index] = static_cast<std::uint32_t>(bits); break;
    default: static_cast<std::uint64_t*>(data)[index] = bits;
  }
}

LB_HOST_DEVICE inline Bits low_bytes(Bits bits, Scalar scalar) {
  return bits & (~Bits{0} >> (64 - 8 * size_of(scalar)));
}

LB_HOST_DEVICE inline Bits to_bits(double value, Scalar scalar) {
  switch (scalar) {
    case Scalar::f64: return same_bits<std::uint64_t>(value);
    case Scalar::f32: return same_bits<std::uint32_t>(static_cast<float>(value));
    case Scalar::f16: return same_bits<std::uint16_t>(__float2half(static_cast<float>(value)));
    case Scalar::bf16: return same_bits<std::uint16_t>(__float2bfloat16(static_cast<float>(value)));
    case Scalar::e4m3: return same_bits<std::uint8_t>(__nv_fp8_e4m3{static_cast<float>(value)});
    case Scalar::e5m2: return same_bits<std::uint8_t>(__nv_fp8_e5m2{static_cast<float>(value)});
    default: return low_bytes(static_cast<Bits>(static_cast<std::int64_t>(value)), scalar);
  }
}

LB_HOST_DEVICE inline std::int64_t to_integer(Bits bits, Scalar scalar) {
  switch (scalar) {
    case Scalar::i8: return static_cast<std::int8_t>(bits);
    case Scalar::i16: return static_cast<std::int16_t>(bits);
    case Scalar::i32: return static_cast<std::int32_t>(bits);
    default: return static_cast<std::int64_t>(bits);
  }
}

LB_HOST_DEVICE inline double to_value(Bits bits, Scalar scalar) {
  switch (scalar) {
    case Scalar::f64: return same_bits<double>(bits);
    case Scalar::f32: return same_bits<float>(static_cast<std::uint32_t>(bits));
    case Scalar::f16: return __half2float(same_bits<__half>(static_cast<std::uint16_t>(bits)));
    case Scalar::bf16:
      return __bfloat162float(same_bits<__nv_bfloat16>(static_cast<std::uint16_t>(bits)));
    case Scalar::e4m3:
      return static_cast<float>(same_bits<__nv_fp8_e4m3>(static_cast<std::uint8_t>(bits)));
    case Scalar::e5m2:
      return static_cast<float>(same_bits<__nv_fp8_e5m2>(static_cast<std::uint8_t>(bits)));
    default: return static_cast<double>(to_integer(bits, scalar));
  }
}

LB_HOST_DEVICE inline bool is_finite(double value) {
  return fabs(value) < HUGE_VAL;
}

/// Strictly inside (0, 1), so that the default values suit a logarithm or a division.
LB_HOST_DEVICE inline double unit_random(std::uint64_t seed, std::size_t index) {
  return (static_cast<double>(random_value<std::uint64_t>(seed, index) >> 12U) + 0.5) * 0x1p-52;
}

/// Either sign, and sizes from 1/16 to 16. Both ends of a long buffer are large and mostly
/// negative, so that leaving them out shows in a sum, and so does mistaking their sign.
LB_HOST_DEVICE inline double wide_value(const Pattern& pattern, std::size_t index) {
  const std::size_t end = pattern.length < 4096 ? pattern.length / 16 : 256;
  const auto bits = random_value<std::uint64_t>(pattern.seed + 0x5EED, index);
  const double digits = 1 + unit_random(pattern.seed, index);
  if (index < end || index + end >= pattern.length) {
    const std::size_t from_end = index < end ? index : pattern.length - 1 - index;
    return (from_end % 4 == 3 ? 8 : -8) * digits;
  }
  const double size = digits * static_cast<double>(1U << (bits % 8)) / 16;
  return (bits & 8U) != 0 ? -size : size;
}

/// A half to a whole of `share` times the value, up or down.
LB_HOST_DEVICE inline double nudge_of(double value, double share, std::uint64_t seed,
                                      std::size_t index) {
  const double random = unit_random(seed, index);
  return value * share * (random < 0.5 ? random - 1 : random);
}

/// An element's response, once a nudge of the inputs has moved it by `distance`.
LB_HOST_DEVICE inline float raised_response(float response, double distance) {
  // An element that a nudge turns into NaN is at the edge of its domain, and says nothing.
  return distance != distance ? INFINITY : fmaxf(response, static_cast<float>(distance));
}

LB_HOST_DEVICE inline double nudged(double value, const Pattern& pattern, std::size_t index) {
  if (pattern.nudge == 0) return value;
  const double step = nudge_of(value, pattern.nudge, pattern.nudge_seed, index);
  // A kernel may rely on the range of its fill, as a histogram does.
  const bool leaves_range =
      pattern.kind == Pattern::Kind::random && value + 2 * step >= pattern.high;
  return leaves_range ? value - step : value + step;
}

LB_HOST_DEVICE inline Bits bits_at(const Pattern& pattern, std::size_t index) {
  const Scalar scalar = pattern.scalar;
  const double span = pattern.high - pattern.low;
  switch (pattern.kind) {
    case Pattern::Kind::stored: return read_bits(pattern.data, scalar, index);
    case Pattern::Kind::bytes: return low_bytes(Bits{0x0101010101010101} * pattern.byte, scalar);
    case Pattern::Kind::constant: return to_bits(pattern.low, scalar);
    case Pattern::Kind::range:
      return to_bits(
          pattern.low + static_cast<double>(index % static_cast<std::size_t>(ceil(span))), scalar);
    case Pattern::Kind::wide:
      return to_bits(nudged(wide_value(pattern, index), pattern, index), scalar);
    case Pattern::Kind::random: break;
  }
  const double offset = span * unit_random(pattern.seed, index);
  if (!is_real(scalar)) return to_bits(pattern.low + fmin(floor(offset), span - 1), scalar);
  return to_bits(nudged(pattern.low + offset, pattern, index), scalar);
}

LB_HOST_DEVICE inline double value_at(const Pattern& pattern, std::size_t index) {
  return to_value(bits_at(pattern, index), pattern.scalar);
}

/// An output may be tiny in most places, as option prices are. Among fewer neighbours, some of a
/// million elements would by chance have only tiny ones.
constexpr std::size_t neighbours = 128;

/// The largest finite size among the nearest elements that lie `step` apart, or the first that
/// earns the whole allowance.
LB_HOST_DEVICE inline double largest_around(const Expected& expected, std::size_t index,
                                            std::size_t step) {
  // Near one end of the buffer, the other side makes up the number.
  const std::size_t ahead = (expected.count - 1 - index) / step;
  const std::size_t wanted_behind =
      ahead < neighbours / 2 ? neighbours - 1 - ahead : neighbours / 2;
  const std::size_t behind = index / step < wanted_behind ? index / step : wanted_behind;
  double largest = 0;
  std::size_t at = index - behind * step;
  for (std::size_t i = 0; i < neighbours && at < expected.count; ++i, at += step) {
    const double size = fabs(value_at(expected.values, at));
    if (is_finite(size)) largest = fmax(largest, size);
    if (expected.allowance.of_neighbours * largest >= expected.allowance.most) break;
  }
  return largest;
}

/// The size of an element's lane, if the buffer holds records. Their length is unknown, so this
/// tries steps that are multiples of the common ones.
LB_HOST_DEVICE inline double size_of_lane(const Expected& expected, std::size_t index) {
  const std::size_t room = expected.count / (256 * neighbours);
  if (room == 0) return largest_around(expected, index, expected.count >= 1536 ? 48 : 12);
  // A wider step keeps a patch of tiny values from passing for a lane.
  const std::size_t widening = room < 105 ? room : 105;
  return fmin(largest_around(expected, index, 256 * widening),
              fmin(largest_around(expected, index, 252 * widening),
                   largest_around(expected, index, 240 * widening)));
}

/// The size of an element's like. A buffer may hold fields of different sizes, interleaved or one
/// after another, so this is the smaller of two: of its own lane, and of its own stretch.
LB_HOST_DEVICE inline double size_of_neighbours(const Expected& expected, std::size_t index) {
  const std::size_t stretch_step = (expected.count / (32 * neighbours)) | 1U;
  return fmin(size_of_lane(expected, index), largest_around(expected, index, stretch_step));
}

LB_HOST_DEVICE inline double allowed_error(const Expected& expected, std::size_t index) {
  const Allowance& allowance = expected.allowance;
  double rounding =
      fmin(allowance.of_neighbours * size_of_neighbours(expected, index), allowance.most);
  if (allowance.response != nullptr) {
    // Six nudges seldom find the largest response.
    rounding = fmax(rounding, fmin(4.0 * allowance.response[index], allowance.most_response));
  }
  return allowance.relative * fabs(value_at(expected.values, index)) + allowance.absolute +
         fmax(rounding, allowance.least);
}

/// Integers must be equal.
LB_HOST_DEVICE inline bool agrees(Bits found, const Expected& expected, std::size_t index) {
  const Scalar scalar = expected.values.scalar;
  const Bits wanted = bits_at(expected.values, index);
  if (found == wanted || !is_real(scalar)) return found == wanted;
  const double value = to_value(wanted, scalar);
  if (!is_finite(value)) return expected.finite_only;
  const double error = fabs(to_value(found, scalar) - value);
  if (error <= expected.allowance.relative * fabs(value)) return true;
  return is_finite(error) && error <= allowed_error(expected, index);
}

}  // namespace launchbench::kernels

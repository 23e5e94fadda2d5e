#pragma once

#include <cstddef>
#include <cstdint>

#include "launchbench/random.hpp"

namespace launchbench::kernels {

/// An element type that is known only at run time. The last two are the reals of 8 bits, which only
/// Python's arrays have.
enum class Scalar : std::uint8_t {
  b8,
  i8,
  u8,
  i16,
  u16,
  i32,
  u32,
  i64,
  u64,
  f16,
  bf16,
  f32,
  f64,
  e4m3,
  e5m2
};

LB_HOST_DEVICE constexpr bool is_real(Scalar scalar) {
  return scalar >= Scalar::f16;
}

LB_HOST_DEVICE constexpr std::size_t size_of(Scalar scalar) {
  if (scalar <= Scalar::u8 || scalar >= Scalar::e4m3) return 1;
  if (scalar <= Scalar::u16 || scalar == Scalar::f16 || scalar == Scalar::bf16) return 2;
  return scalar <= Scalar::u32 || scalar == Scalar::f32 ? 4 : 8;
}

}  // namespace launchbench::kernels

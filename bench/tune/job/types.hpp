// The element types of a kernel's arguments, known only at run time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "kernels/scalar.hpp"

namespace launchbench::tune {

using kernels::is_real;
using kernels::Scalar;
using kernels::size_of;

/// Raw memory on the host.
using Bytes = std::string;

std::string_view to_string(Scalar scalar);
/// Whether `value` is within the type's range, and whole if the type is.
bool can_hold(Scalar scalar, long double value);

/// long double holds every value of every Scalar exactly.
long double load(Scalar scalar, const Bytes& data, std::size_t index);
void store(Scalar scalar, Bytes& data, std::size_t index, long double value);

/// A scalar, or a vector of them such as float4.
struct Type {
  Scalar scalar{Scalar::f32};
  std::size_t lanes{1};

  [[nodiscard]] std::size_t bytes() const { return lanes * size_of(scalar); }
  bool operator==(const Type&) const = default;
};

/// By its name in C++, CUDA or NumPy.
std::optional<Type> find_type(std::string_view name);
std::optional<Scalar> integer_of_size(std::size_t bytes);

}  // namespace launchbench::tune

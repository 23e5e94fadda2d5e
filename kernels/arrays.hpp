// Copying, varying and comparing the arrays of a Python framework, wherever they lie and whatever
// their strides. The same code runs on the host for arrays that lie there. Unless it says
// otherwise, each function uses the default stream, and returns once its work is done.
#pragma once

#include <cuda_runtime_api.h>

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "kernels/checking.hpp"

namespace launchbench::kernels {

/// Its elements are numbered as in C, with the last index changing fastest.
struct ArrayView {
  static constexpr int most_dimensions = 16;

  char* data{nullptr};
  Scalar scalar{Scalar::u8};
  bool is_on_device{false};
  std::size_t count{1};
  int dimensions{0};
  // NOLINTBEGIN(modernize-avoid-c-arrays): device code reads them.
  std::int64_t extents[most_dimensions]{};
  std::int64_t byte_strides[most_dimensions]{};
  // NOLINTEND(modernize-avoid-c-arrays)
};

/// What becomes of each real as it is copied. A zero always stays one, so a triangular matrix stays
/// triangular. All but a nudge keep equal values equal, and sorted ones sorted.
struct Variation {
  enum class Kind : std::uint8_t {
    same,
    scaled,         ///< By `amount`.
    nudged,         ///< By a half to a whole of the share `amount`, up or down as `seed` has it.
    signed_wide,    ///< From between 0 and 1 to either sign, and sizes from 1/16 to 16.
    signed_narrow,  ///< From the same to between -1 and 1.
    positive_wide,  ///< From the same to between 1/16 and 16.
    poisoned,       ///< Every element, of whatever type.
  };

  Kind kind{Kind::same};
  double amount{0};
  std::uint64_t seed{0};
};

/// The two have the same count and type, and lie on the same side. On the device it only enqueues.
void start_copy(const ArrayView& from, const ArrayView& to, const Variation& variation,
                cudaStream_t stream);
/// Fills it with NaN, or with an unlikely integer.
void poison(const ArrayView& array);
/// Of the bits and their order, whatever the strides.
std::uint64_t digest_of(const ArrayView& array);
/// Fills `sample`, which holds doubles, with elements that are picked at random.
void take_sample(const ArrayView& array, const ArrayView& sample);

/// All but the first two are of the finite elements other than zero.
struct ArrayFacts {
  std::size_t not_finite{0};
  std::size_t zeros{0};
  std::size_t fractions{0};  ///< Elements that are no whole number.
  double least{HUGE_VAL};
  double most{-HUGE_VAL};
  double sum{0};
  double sum_of_squares{0};
};
ArrayFacts facts_of(const ArrayView& array);

struct ArrayErrors {
  std::size_t differing{0};
  std::size_t unwritten{0};  ///< Of those, the ones that still hold the poison.
  /// The largest error among the differing, which is infinite for a NaN, and its element.
  double largest{0};
  std::size_t largest_at{0};
  double most_excess{0};  ///< Of an error over what is allowed there.
  double most_ratio{0};   ///< The same as a factor.
  /// Over the elements that are finite in both.
  double squared_errors{0};
  double squared_values{0};
};
/// An integer must be equal, unless it has a response.
ArrayErrors errors_of(const ArrayView& found, const Expected& expected);

/// An output, after its inputs were nudged one way and the other.
struct NudgedOutputs {
  ArrayView up{};
  ArrayView down{};
  /// What the two moves do not have in common is the reference's own rounding, or a jump, and
  /// counts in full. Of the smooth rest, this share does.
  double share_of_the_slope{1};
};
/// Raises each float of `response` to how far they have moved from `values`.
void raise_response(const NudgedOutputs& nudged, const Pattern& values, float* response);

}  // namespace launchbench::kernels

#pragma once

namespace launchbench::kernels {

/// How far a real may be from the expected one: relative × |expected| + absolute + an allowance
/// for rounding that follows the element.
struct Allowance {
  double relative{0};
  double absolute{0};
  /// That allowance is this share of the size of the element's like, or its `response`...
  double of_neighbours{0};
  const float* response{nullptr};
  /// ...within these bounds.
  double least{0};
  double most{0};
  double most_response{0};
};

}  // namespace launchbench::kernels

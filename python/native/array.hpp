// The memory of one array, on a GPU or on the host: a framework's, or a copy of our own.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/tolerance.hpp"
#include "kernels/arrays.hpp"

namespace launchbench::python {

/// Our copies never pass through a framework's allocator, which would hand them to a rival next.
/// Whatever writes the array must have ended before a member is called, and so has the member when
/// it returns.
class Array {
 public:
  /// Of memory that the caller keeps alive.
  Array(std::uintptr_t address, kernels::Scalar scalar, const std::vector<std::int64_t>& shape,
        const std::vector<std::int64_t>& byte_strides, bool is_on_device);

  [[nodiscard]] Array copy() const;
  /// Takes the values of an array with as many elements of the same type.
  void load(const Array& from, const kernels::Variation& variation) const;
  /// The same for two arrays on one GPU, but it only enqueues the copy.
  void start_load(const Array& from, std::uintptr_t stream) const;
  void poison() const;

  [[nodiscard]] std::uint64_t digest() const;
  [[nodiscard]] kernels::ArrayFacts facts() const;
  [[nodiscard]] double spread() const;
  /// The bytes of one element, as an integer, and its value.
  [[nodiscard]] std::pair<std::uint64_t, double> element(std::size_t index) const;

  // These three are for a copy that holds the expected values.

  /// Floats that are all zero, one for each element.
  [[nodiscard]] Array no_response() const;
  void raise_response(const Array& up, const Array& down, double share_of_the_slope,
                      const Array& response) const;
  /// `response` may be null.
  [[nodiscard]] kernels::ArrayErrors errors_of(const Array& found, kernels::Allowance allowance,
                                               const Array* response) const;

  /// What another process needs to see a copy. One on a GPU must live until that has let it go.
  struct Shared {
    kernels::Scalar scalar;
    std::size_t count;
    int device;
    std::string content;  ///< The elements, or CUDA's handle for them.
  };
  [[nodiscard]] Shared share() const;
  explicit Array(const Shared& shared);

  [[nodiscard]] kernels::Scalar scalar() const { return view_.scalar; }
  [[nodiscard]] std::size_t count() const { return view_.count; }
  [[nodiscard]] std::size_t bytes() const { return view_.count * size_of(view_.scalar); }
  [[nodiscard]] bool is_on_device() const { return view_.is_on_device; }

 private:
  static constexpr int host = -1;

  Array(kernels::Scalar scalar, std::size_t count, int device, std::shared_ptr<void> memory);
  static Array allocate(kernels::Scalar scalar, std::size_t count, int device);
  /// Itself if it lies there, and otherwise a copy.
  [[nodiscard]] Array on(int device) const;
  void require_as_many(const Array& other) const;
  template <class Action>
  auto on_its_device(const Action& action) const;

  kernels::ArrayView view_;
  int device_{host};
  std::shared_ptr<void> memory_;  // Only for a copy.
};

}  // namespace launchbench::python

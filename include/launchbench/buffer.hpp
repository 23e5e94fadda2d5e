// Device and pinned memory, and comparing it with a host reference.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <type_traits>
#include <vector>

#include "launchbench/cuda.hpp"
#include "launchbench/random.hpp"

namespace launchbench {

/// The result of a check: empty when the output is right, otherwise what is wrong with it.
struct Verdict {
  std::string problem{};

  [[nodiscard]] bool ok() const { return problem.empty(); }
};

namespace detail {
using DeviceMemory = Owner<void*, cudaFree>;
using PinnedMemory = Owner<void*, cudaFreeHost>;
using ChunkCheck = std::function<Verdict(const void* chunk, std::size_t first, std::size_t count)>;

DeviceMemory allocate_device(std::size_t count, std::size_t element_bytes);
PinnedMemory allocate_pinned(std::size_t count, std::size_t element_bytes);
void fill_bytes(void* device, int byte, std::size_t bytes);
void copy_bytes(void* target, const void* source, std::size_t bytes);
template <class T>
void fill_random(T* device, std::size_t count, std::uint64_t seed);
Verdict check_chunks(const void* device, std::size_t count, std::size_t element_bytes,
                     const ChunkCheck& check_chunk);
Verdict mismatch(std::size_t index, long double found, long double expected);
}  // namespace detail

/// Device memory. It starts poisoned (all bits set: NaN for reals), so unwritten output shows.
template <class T>
class DeviceBuffer {
 public:
  explicit DeviceBuffer(std::size_t count)
      : memory_{detail::allocate_device(count, sizeof(T))}, count_{count} {
    poison();
  }
  explicit DeviceBuffer(const std::vector<T>& values) : DeviceBuffer{values.size()} {
    detail::copy_bytes(data(), values.data(), bytes());
  }
  /// Element i is `random_value<T>(seed, i)`. T is a built-in arithmetic type.
  static DeviceBuffer random(std::size_t count, std::uint64_t seed) {
    DeviceBuffer buffer{count};
    detail::fill_random(buffer.data(), count, seed);
    return buffer;
  }

  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const { return count_; }
  [[nodiscard]] std::size_t bytes() const { return count_ * sizeof(T); }
  void poison() const { detail::fill_bytes(data(), 0xFF, bytes()); }
  void zero() const { detail::fill_bytes(data(), 0, bytes()); }
  [[nodiscard]] std::vector<T> to_host() const {
    std::vector<T> values(count_);
    detail::copy_bytes(values.data(), data(), bytes());
    return values;
  }

 private:
  detail::DeviceMemory memory_;
  std::size_t count_;
};

/// Page-locked host memory that kernels can also address. It starts poisoned.
template <class T>
class PinnedBuffer {
 public:
  explicit PinnedBuffer(std::size_t count)
      : memory_{detail::allocate_pinned(count, sizeof(T))}, count_{count} {}

  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const { return count_; }
  [[nodiscard]] std::size_t bytes() const { return count_ * sizeof(T); }

 private:
  detail::PinnedMemory memory_;
  std::size_t count_;
};

/// Compares host values with `expected(first + i)`. Integers must be equal; reals may differ by
/// `tolerance * (1 + |expected|)`. NaN never passes.
template <class T, class Expected>
Verdict matches(const T* values, std::size_t count, const Expected& expected, double tolerance = 0,
                std::size_t first = 0) {
  for (std::size_t i = 0; i < count; ++i) {
    const auto wanted = static_cast<T>(expected(first + i));
    if constexpr (std::is_same_v<T, bool>) {
      // Poison is no valid bool, so look at the byte.
      const auto byte = reinterpret_cast<const unsigned char*>(values)[i];
      if (byte != static_cast<unsigned char>(wanted)) {
        return detail::mismatch(first + i, byte, wanted);
      }
    } else if (values[i] != wanted) {
      if constexpr (std::is_floating_point_v<T>) {
        const double error = std::abs(values[i] - wanted);
        if (std::isfinite(error) && error <= tolerance * (1 + std::abs(wanted))) continue;
      }
      return detail::mismatch(first + i, values[i], wanted);
    }
  }
  return {};
}

/// The same for device memory. For a large buffer, several threads call `expected` at once.
template <class T, class Expected>
Verdict matches(const DeviceBuffer<T>& buffer, const Expected& expected, double tolerance = 0) {
  return detail::check_chunks(buffer.data(), buffer.size(), sizeof(T),
                              [&](const void* chunk, std::size_t first, std::size_t count) {
                                return matches(static_cast<const T*>(chunk), count, expected,
                                               tolerance, first);
                              });
}

}  // namespace launchbench

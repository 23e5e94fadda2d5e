// Filling, restoring and comparing a tuned kernel's buffers on the device. Like every launcher
// here, these only enqueue. Results go to device memory.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "kernels/allowance.hpp"
#include "kernels/scalar.hpp"

namespace launchbench::kernels {

/// A sequence of elements. All but `stored` are computed from the index, and so take no memory.
struct Pattern {
  enum class Kind : std::uint8_t { bytes, constant, random, range, wide, stored };

  Kind kind{Kind::bytes};
  Scalar scalar{Scalar::u8};
  std::uint8_t byte{0xFF};  ///< For `bytes`.
  double low{0};
  double high{0};  ///< Not included.
  std::uint64_t seed{0};
  std::size_t length{0};  ///< For `wide`, whose two ends are special.
  /// For `random` and `wide`: each real moves by a half to a whole of this share, up or down.
  double nudge{0};
  std::uint64_t nudge_seed{0};
  const void* data{nullptr};  ///< For `stored`.
};

inline Pattern stored(Scalar scalar, const void* data) {
  Pattern pattern;
  pattern.kind = Pattern::Kind::stored;
  pattern.scalar = scalar;
  pattern.data = data;
  return pattern;
}

struct Expected {
  Pattern values{};
  std::size_t count{0};
  Allowance allowance{};
  bool finite_only{false};  ///< An element that is not finite accepts anything.
};

inline constexpr unsigned long long nowhere = ~0ULL;

struct Differences {
  unsigned long long first{nowhere};
  unsigned long long count{0};
  unsigned long long found_as_initial{0};  ///< Of those, where `found` still has its initial value.
  unsigned long long expected_as_initial{0};
};

/// A map has a bit for each sector, which is the unit in which the caches move data.
inline constexpr std::size_t sector_bytes = 32;
inline std::size_t map_words(std::size_t bytes) {
  return bytes / sector_bytes / 32 + 1;
}

/// Writes `count` elements; with a `map`, only in the sectors that it marks.
void fill(void* data, std::size_t count, const Pattern& pattern, const unsigned* map,
          cudaStream_t stream);
/// Finds the `first` element whose bits are not the pattern's. With a `map`, marks their sectors,
/// and counts those that were not marked yet.
void find_changes(const void* data, std::size_t count, const Pattern& pattern, unsigned* map,
                  Differences* result, cudaStream_t stream);
/// Finds the `first`; with `poison_only`, the first that has all bits set.
void find_nan(const Pattern& values, std::size_t count, bool poison_only, Differences* result,
              cudaStream_t stream);
void compare(const Pattern& found, const Expected& expected, const Pattern& initial,
             Differences* result, cudaStream_t stream);
/// Raises each element of `response` to the distance between the two.
void widen_response(const Pattern& nudged, const Pattern& values, std::size_t count,
                    float* response, cudaStream_t stream);
/// Copies `count` elements as doubles, starting at `first`.
void gather(const Pattern& values, std::size_t first, std::size_t step, std::size_t count,
            double* gathered, cudaStream_t stream);

/// Sums are left as this many parts, for the host to add in a fixed order.
inline constexpr unsigned sum_parts = 512;
struct PartialSum {
  double real;
  unsigned long long whole;  ///< For integers; it wraps around.
  double allowed_squared;
};
void sum(const Pattern& values, std::size_t count, PartialSum* parts, cudaStream_t stream);
/// A sum with random signs over every `step`th finite element from `first` on, and how far
/// the allowance lets that move.
void signed_sum(const Expected& expected, std::size_t first, std::size_t step, PartialSum* parts,
                cudaStream_t stream);

/// Sets all shared memory of every multiprocessor to NaN. This one can fail, and says so.
cudaError_t poison_shared_memory(int multiprocessors, int bytes_per_block, cudaStream_t stream);

}  // namespace launchbench::kernels

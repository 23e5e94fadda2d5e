#pragma once

#include <algorithm>
#include <cstdint>

namespace launchbench::timeline {

/// Folds `value` into a hash.
inline std::uint64_t mixed(std::uint64_t hash, std::uint64_t value) {
  hash = (hash ^ value) * 0x9E37'79B9'7F4A'7C15U;
  return hash ^ (hash >> 29U);
}

/// Tells the places in a step apart without knowing the step, by the calls that lead up to each.
/// One kernel may take 1 µs in one place and 100 µs in another, so times are kept by place.
class CallContext {
 public:
  /// Gives the key of a thread's next call. `family` is the same for all sizes of `operation`.
  std::uint64_t next(std::uint64_t operation, std::uint64_t family) {
    if (family == latest_family_) {
      repeats_ = std::min(repeats_ + 1, most_repeats);
    } else {
      // The shift lets a family go once four others have followed it.
      history_ = (history_ << 16U) ^ mixed(0, family);
      latest_family_ = family;
      repeats_ = 0;
    }
    return mixed(mixed(history_, repeats_), operation);
  }

 private:
  static constexpr std::uint32_t most_repeats = 255;

  std::uint64_t history_{0};
  std::uint64_t latest_family_{0};
  std::uint32_t repeats_{0};
};

}  // namespace launchbench::timeline

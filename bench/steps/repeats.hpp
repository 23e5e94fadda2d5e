// Finds what repeats in a sequence of numbers.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace launchbench::steps {

using Symbols = std::span<const std::uint64_t>;

/// `count` copies in a row of the `period` symbols at `first`.
struct Repeat {
  std::size_t first{0};
  std::size_t period{0};
  std::size_t count{0};

  [[nodiscard]] std::size_t length() const { return period * count; }
  [[nodiscard]] std::size_t end() const { return first + length(); }
  bool operator==(const Repeat&) const = default;
};

inline constexpr std::size_t longest_period = 20'000;
inline constexpr std::size_t fewest_repeats = 3;

/// Where a part of a copy is left over: before the first whole one, or after the last.
enum class Leftover : std::uint8_t { before, after };

/// Repeats that do not overlap, in order. Of those that lie within one another it takes the widest.
std::vector<Repeat> widest_repeats(Symbols symbols, Leftover leftover);
/// The same, but a short period that repeats many times comes before a wider repeat around it.
std::vector<Repeat> innermost_repeats(Symbols symbols);

}  // namespace launchbench::steps

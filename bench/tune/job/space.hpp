// A grid of choices, some of them ruled out, that may be far too large to list.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <random>
#include <vector>

namespace launchbench::tune {

/// The index of a value on each axis.
using Position = std::vector<std::uint32_t>;
using Random = std::mt19937_64;

/// From 0 to `count` - 1, and the same with every standard library.
inline std::size_t draw_below(std::size_t count, Random& random) {
  return random() % count;
}

class Space {
 public:
  Space(std::vector<std::size_t> sizes, std::function<bool(const Position&)> rule)
      : sizes_{std::move(sizes)}, rule_{std::move(rule)} {}

  [[nodiscard]] const std::vector<std::size_t>& sizes() const { return sizes_; }
  bool allows(const Position& position);
  /// An allowed position that no earlier call has given. In a space of over a million
  /// combinations it may give up while there are still some.
  std::optional<Position> draw(Random& random);

 private:
  std::optional<Position> draw_by_chance(std::size_t attempts, Random& random);
  std::vector<Position> list_undrawn();

  enum class Known : std::uint8_t { ruled_out, allowed, drawn };

  std::vector<std::size_t> sizes_;
  std::function<bool(const Position&)> rule_;
  std::map<Position, Known> known_;
  std::optional<std::vector<Position>> last_ones_;  ///< Once chance no longer finds any.
};

}  // namespace launchbench::tune

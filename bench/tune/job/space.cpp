#include "tune/job/space.hpp"

#include <algorithm>

#include "os/interrupt.hpp"

namespace launchbench::tune {
namespace {

constexpr double largest_listed = 1e6;
constexpr double most_attempts = 200'000;

// The last axis varies fastest. Returns false after the last position.
bool advance(Position& position, const std::vector<std::size_t>& sizes) {
  for (std::size_t axis = sizes.size(); axis-- > 0;) {
    if (++position[axis] < sizes[axis]) return true;
    position[axis] = 0;
  }
  return false;
}

}  // namespace

bool Space::allows(const Position& position) {
  auto found = known_.find(position);
  if (found == known_.end())
    found = known_.emplace(position, rule_(position) ? Known::allowed : Known::ruled_out).first;
  return found->second != Known::ruled_out;
}

std::optional<Position> Space::draw(Random& random) {
  if (!last_ones_) {
    double combinations = 1;
    for (const std::size_t size : sizes_) combinations *= static_cast<double>(size);
    const auto attempts = static_cast<std::size_t>(std::min(combinations, most_attempts));
    if (auto position = draw_by_chance(attempts, random)) return position;
    last_ones_ = combinations <= largest_listed ? list_undrawn() : std::vector<Position>{};
  }
  std::vector<Position>& left = *last_ones_;
  if (left.empty()) return std::nullopt;
  std::swap(left[draw_below(left.size(), random)], left.back());
  Position position = std::move(left.back());
  left.pop_back();
  return position;
}

// What is ruled out is not remembered here, since in a sparse space that is nearly everything.
std::optional<Position> Space::draw_by_chance(std::size_t attempts, Random& random) {
  Position position(sizes_.size());
  for (std::size_t attempt = 0; attempt < attempts; ++attempt) {
    throw_if_interrupted();
    for (std::size_t axis = 0; axis < sizes_.size(); ++axis)
      position[axis] = static_cast<std::uint32_t>(draw_below(sizes_[axis], random));
    const auto found = known_.find(position);
    if (found == known_.end() ? rule_(position) : found->second == Known::allowed) {
      known_[position] = Known::drawn;
      return position;
    }
  }
  return std::nullopt;
}

std::vector<Position> Space::list_undrawn() {
  std::vector<Position> undrawn;
  Position position(sizes_.size(), 0);
  for (bool more = true; more; more = advance(position, sizes_)) {
    throw_if_interrupted();
    const auto found = known_.find(position);
    if (found == known_.end() ? rule_(position) : found->second == Known::allowed)
      undrawn.push_back(position);
  }
  return undrawn;
}

}  // namespace launchbench::tune

#include "tune/search/guided_search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "tune/search/forest.hpp"

namespace launchbench::tune {
namespace {

constexpr std::size_t first_batch = 14;
// Larger batches keep more cores compiling, but each is chosen from older times.
constexpr std::size_t smallest_batch = 2;
constexpr std::size_t largest_batch = 16;
constexpr std::size_t tries_for_each_in_a_batch = 25;

constexpr std::size_t centres = 5;
constexpr std::size_t most_neighbours_on_an_axis = 32;
constexpr std::size_t pool_size = 512;
constexpr std::size_t draws_for_each_batch = 64;
// How much a place gains from the trees' disagreement about it.
constexpr double curiosity = 1;

}  // namespace

GuidedSearch::GuidedSearch(std::vector<Space> spaces, std::uint64_t seed, std::size_t budget)
    : spaces_{std::move(spaces)}, random_{seed}, budget_{budget} {
  propose(std::max(first_batch, 2 * spaces_.size()));
}

std::vector<Place> GuidedSearch::take() {
  std::vector<Place> batch = std::exchange(upcoming_, {});
  propose(std::clamp(proposed_.size() / tries_for_each_in_a_batch, smallest_batch, largest_batch));
  return batch;
}

void GuidedSearch::tell(const Place& place, std::optional<double> time) {
  const Result result{place, time.value_or(HUGE_VAL)};
  results_.insert(std::ranges::upper_bound(results_, result.time, {}, &Result::time), result);
}

void GuidedSearch::propose(std::size_t count) {
  count = std::min(count, budget_ - proposed_.size());
  const bool knows_a_time = !results_.empty() && std::isfinite(results_.front().time);
  if (knows_a_time && count > 0) {
    propose_beyond_the_tried();
    propose_by_model(count - upcoming_.size());
  }
  while (upcoming_.size() < count) {
    const auto place = draw();
    if (!place) return;
    if (proposed_.insert(*place).second) upcoming_.push_back(*place);
  }
}

// From each space in turn, so that a small one is not lost beside a large one.
std::optional<Place> GuidedSearch::draw() {
  for (std::size_t tried = 0; tried < spaces_.size(); ++tried) {
    const std::size_t space = next_space_++ % spaces_.size();
    if (auto position = spaces_[space].draw(random_)) return Place{space, std::move(*position)};
  }
  return std::nullopt;
}

// Whatever is drawn is kept until it is proposed, or a small space could never be finished.
void GuidedSearch::refresh_pool() {
  std::erase_if(pool_, [&](const Place& place) { return proposed_.contains(place); });
  for (std::size_t drawn = 0; drawn < draws_for_each_batch || pool_.size() < draws_for_each_batch;
       ++drawn) {
    auto place = draw();
    if (!place) return;
    if (!proposed_.contains(*place)) pool_.push_back(std::move(*place));
  }
}

void GuidedSearch::add_neighbours(const Place& centre, std::set<Place>& options) {
  Space& space = spaces_[centre.space];
  for (std::size_t axis = 0; axis < centre.position.size(); ++axis) {
    const std::size_t size = space.sizes()[axis];
    const auto add = [&](std::size_t value) {
      Place neighbour = centre;
      neighbour.position[axis] = static_cast<std::uint32_t>(value);
      if (value < size && !proposed_.contains(neighbour) && space.allows(neighbour.position))
        options.insert(std::move(neighbour));
    };
    if (size <= most_neighbours_on_an_axis) {
      for (std::size_t value = 0; value < size; ++value) add(value);
      continue;
    }
    // On a long axis, steps of every size.
    const std::size_t own = centre.position[axis];
    for (std::size_t step = 1; step < size; step *= 2) {
      add(own + step);
      if (step <= own) add(own - step);
    }
  }
}

// Variants share the columns; a question about the first tells them apart.
Position GuidedSearch::features_of(const Place& place) const {
  Position features{static_cast<std::uint32_t>(place.space)};
  features.insert(features.end(), place.position.begin(), place.position.end());
  for (const Space& space : spaces_)
    features.resize(std::max(features.size(), 1 + space.sizes().size()));
  return features;
}

// Trees are flat beyond their examples. So where the best is at the edge of what has been tried on
// a long axis, go halfway from it to that axis's end.
void GuidedSearch::propose_beyond_the_tried() {
  const Place& best = results_.front().place;
  Space& space = spaces_[best.space];
  for (std::size_t axis = 0; axis < best.position.size(); ++axis) {
    if (space.sizes()[axis] <= most_neighbours_on_an_axis) continue;
    const std::uint32_t value = best.position[axis];
    for (const auto end : {std::uint32_t{0}, static_cast<std::uint32_t>(space.sizes()[axis] - 1)}) {
      const auto is_beyond = [&](const Place& tried) {
        return tried.space == best.space &&
               (end < value ? tried.position[axis] < value : tried.position[axis] > value);
      };
      Place further = best;
      further.position[axis] = std::midpoint(end, value);
      if (std::ranges::any_of(proposed_, is_beyond) || !space.allows(further.position) ||
          !proposed_.insert(further).second)
        continue;
      upcoming_.push_back(further);
      return;
    }
  }
}

void GuidedSearch::propose_by_model(std::size_t count) {
  // The rank, since a few very slow times would otherwise be all that the model learns; and its
  // logarithm, since the order matters most among the fastest.
  std::vector<Position> examples;
  std::vector<double> ranks;
  for (const Result& result : results_) {
    const std::size_t rank = std::isfinite(result.time) ? ranks.size() : results_.size();
    examples.push_back(features_of(result.place));
    ranks.push_back(std::log1p(static_cast<double>(rank)));
  }
  const Forest forest{examples, ranks, random_};

  refresh_pool();
  std::set<Place> options;
  for (std::size_t i = 0; i < std::min(pool_size, pool_.size()); ++i)
    options.insert(pool_[pool_.size() <= pool_size ? i : draw_below(pool_.size(), random_)]);
  for (std::size_t i = 0; i < std::min(centres, results_.size()); ++i)
    add_neighbours(results_[i].place, options);

  std::vector<std::pair<double, const Place*>> scored;
  for (const Place& option : options) {
    const auto [mean, spread] = forest.predict(features_of(option));
    scored.emplace_back(mean - curiosity * spread, &option);
  }
  std::ranges::stable_sort(scored, {}, [](const auto& each) { return each.first; });
  scored.resize(std::min(count, scored.size()));
  for (const auto& [score, place] : scored) {
    proposed_.insert(*place);
    upcoming_.push_back(*place);
  }
}

}  // namespace launchbench::tune

// Chooses what to try next from the times so far. It sees only positions and numbers.
#pragma once

#include <compare>
#include <optional>
#include <set>
#include <vector>

#include "tune/job/space.hpp"

namespace launchbench::tune {

struct Place {
  std::size_t space{0};
  Position position{};

  auto operator<=>(const Place&) const = default;
};

/// The same seed and the same times give the same places, in the same order, on any machine.
class GuidedSearch {
 public:
  /// One space for each variant. It proposes `budget` places at most, and none twice.
  GuidedSearch(std::vector<Space> spaces, std::uint64_t seed, std::size_t budget);

  /// The batch that `take` will give. It is chosen a batch early, so that it can be compiled while
  /// the one before it runs. Empty at the end.
  [[nodiscard]] const std::vector<Place>& upcoming() const { return upcoming_; }
  std::vector<Place> take();
  /// With no time for one that failed.
  void tell(const Place& place, std::optional<double> time);

 private:
  struct Result {
    Place place;
    double time;  ///< Infinite for a failure.
  };

  void propose(std::size_t count);
  void propose_beyond_the_tried();
  void propose_by_model(std::size_t count);
  std::optional<Place> draw();
  void refresh_pool();
  void add_neighbours(const Place& centre, std::set<Place>& options);
  [[nodiscard]] Position features_of(const Place& place) const;

  std::vector<Space> spaces_;
  Random random_;
  std::size_t budget_;
  std::size_t next_space_{0};
  std::vector<Place> upcoming_;
  std::set<Place> proposed_;
  std::vector<Result> results_;  ///< Fastest first.
  std::vector<Place> pool_;      ///< Drawn at random, for the model to choose from.
};

}  // namespace launchbench::tune

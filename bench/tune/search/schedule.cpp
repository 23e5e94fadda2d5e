#include "tune/search/schedule.hpp"

#include <algorithm>
#include <deque>

namespace launchbench::tune {
namespace {

// Without a reference, the first batch votes on the right output.
constexpr std::size_t listed_batch = 32;
constexpr std::size_t default_budget = 200;

class Listed : public Schedule {
 public:
  // Shuffled, so that the first are a fair sample, and soon give a time to beat.
  Listed(Candidates all, std::uint64_t seed) : all_{std::move(all)} {
    Random random{seed};
    for (std::size_t i = all_.size(); all_.size() > listed_batch && i > 1; --i)
      std::swap(all_[i - 1], all_[draw_below(i, random)]);
    // Every variant has a vote.
    std::map<const Variant*, Candidate*> firsts;
    for (Candidate* candidate : all_) firsts.try_emplace(candidate->variant, candidate);
    std::ranges::stable_partition(
        all_, [&](const Candidate* each) { return firsts.at(each->variant) == each; });
  }

  [[nodiscard]] Candidates upcoming() const override { return next(listed_batch); }
  [[nodiscard]] Candidates planned() const override { return next(all_.size()); }
  Candidates take() override {
    Candidates batch = upcoming();
    taken_ += batch.size();
    return batch;
  }

 private:
  [[nodiscard]] Candidates next(std::size_t most) const {
    const auto first = all_.begin() + static_cast<std::ptrdiff_t>(taken_);
    return {first, first + static_cast<std::ptrdiff_t>(std::min(most, all_.size() - taken_))};
  }

  Candidates all_;
  std::size_t taken_{0};
};

class Guided : public Schedule {
 public:
  Guided(Experiment& experiment, std::size_t problem, std::uint64_t seed)
      : experiment_{experiment},
        problem_{problem},
        search_{find_spaces(), seed, guided_budget(experiment.options())} {
    add_upcoming();
  }

  [[nodiscard]] Candidates upcoming() const override { return upcoming_; }
  [[nodiscard]] Candidates planned() const override { return upcoming_; }
  Candidates take() override {
    Candidates batch = std::exchange(upcoming_, {});
    search_.take();
    add_upcoming();
    experiment_.start_compiling(upcoming_);
    return batch;
  }
  void tell(const Candidate& candidate, std::optional<double> time_ns) override {
    search_.tell(places_.at(&candidate), time_ns);
  }

 private:
  std::vector<Space> find_spaces() {
    std::vector<Space> spaces;
    for (const auto& variant : experiment_.variants()) {
      auto sweep = sweep_within(experiment_.problems[problem_], *variant);
      if (sweep)
        spaces.push_back(sweeps_.emplace_back(variant.get(), std::move(*sweep)).second.space());
    }
    return spaces;
  }

  void add_upcoming() {
    for (const Place& place : search_.upcoming()) {
      const auto& [variant, sweep] = sweeps_[place.space];
      Candidate& candidate = experiment_.candidates.emplace_back(
          Candidate{variant, problem_, sweep.at(place.position).value_or(Configuration{})});
      places_[&candidate] = place;
      upcoming_.push_back(&candidate);
    }
  }

  Experiment& experiment_;
  std::size_t problem_;
  std::deque<std::pair<Variant*, Sweep>> sweeps_;  ///< One for each of the search's spaces.
  GuidedSearch search_;
  std::map<const Candidate*, Place> places_;
  Candidates upcoming_;
};

}  // namespace

std::size_t guided_budget(const Options& options) {
  return options.max_configurations.value_or(options.max_time_s ? max_cases : default_budget);
}

std::unique_ptr<Schedule> make_schedule(Experiment& experiment, std::size_t problem,
                                        Candidates listed, std::uint64_t seed) {
  if (experiment.options().is_guided()) return std::make_unique<Guided>(experiment, problem, seed);
  return std::make_unique<Listed>(std::move(listed), seed);
}

}  // namespace launchbench::tune

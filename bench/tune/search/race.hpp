// Times one problem's candidates: all of them roughly, and then the contenders in full.
#pragma once

#include <set>

#include "tune/candidates/experiment.hpp"
#include "tune/search/resumable_runner.hpp"

namespace launchbench::tune {

/// Every call throws NoGpu or Interrupted, and leaves the candidates with what is known of them.
class Race {
 public:
  Race(const Experiment& experiment, ResumableRunner& runner)
      : experiment_{experiment}, runner_{runner} {}

  /// Checks it and takes a rough time. It must have its reference.
  void enter(Candidate& candidate);
  /// Times the contenders anew, in turn, so that no figure was chosen for being lucky.
  void finish();
  /// After that, if the leader reaches the power limit: times it under a lasting load, and those
  /// that could beat it there.
  void sustain();
  /// The best time so far of a checked candidate; 0 without one.
  [[nodiscard]] double best_ns() const { return best_ns_; }

 private:
  [[nodiscard]] Candidates contenders(const Candidates& among, int processes) const;
  [[nodiscard]] Candidates overlooked(const std::set<const Candidate*>& had_their_turn) const;
  void hold_final(const Candidates& finalists);
  std::optional<double> time_under_load(Candidate& finalist, Request::Task task);

  const Experiment& experiment_;
  ResumableRunner& runner_;
  Candidates entered_;
  double best_ns_{0};
};

/// The median over its processes; nothing if it has no time.
std::optional<double> time_of(const Candidate& candidate);

}  // namespace launchbench::tune

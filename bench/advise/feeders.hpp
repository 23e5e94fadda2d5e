// A loop cannot run faster than whatever brings its input: a loader's workers, a thread, or the
// clients of a server.
#pragma once

#include "advise/changes.hpp"

namespace launchbench::advise {

struct Feeding {
  /// The share of the loop for which its worker processes were at work; nothing without any.
  std::optional<double> workers_busy{};
  int workers{0};
  double awaiting_ns{0};  ///< In the logged steps, for their input.
  bool sets_the_pace{false};
};

Feeding feeding_of(const DependencyGraph& graph, const timeline::Timeline& timeline,
                   const steps::RunShape& shape);

/// The loop as if its workers kept up. Nothing unless they are what it waits for.
std::optional<Change> add_loader_workers(const Baseline& baseline, const Feeding& feeding);
/// How many would keep up with a loop that is `gain` times as fast, as far as the cores allow.
int workers_for(double gain, const Feeding& feeding, int cores);

/// Makes each wait for input end when it did in `played`, however early it then begins.
void keep_to_the_feeders_pace(DependencyGraph& graph, const Played& played);

}  // namespace launchbench::advise

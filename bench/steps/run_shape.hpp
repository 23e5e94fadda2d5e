// How a run is made up: its phases, and the part of it that gains are counted over.
#pragma once

#include <span>

#include "steps/loops.hpp"

namespace launchbench::steps {

/// One loop, or loops that take turns, with whatever else lies between their steps.
struct Phase {
  Time start_ns{0};
  Time end_ns{0};
  /// The first is the one with the most steps among the long ones, as training is beside
  /// evaluation.
  std::vector<Loop> loops{};
  /// How often the first of them starts anew after other work. Above 1, it is an inner loop.
  double rounds{1};
  /// Each round has kernels of its own, as an autotuner's has. So the rounds make no loop.
  bool has_unlike_rounds{false};

  [[nodiscard]] double ns() const { return static_cast<double>(end_ns - start_ns); }
  /// The time by which it competes with the other phases to be the whole loop.
  [[nodiscard]] double repeating_ns() const {
    return has_unlike_rounds ? loops.front().total_ns() : ns();
  }
  /// Whether the work between the inner loop's rounds outweighs it, so that a round is the step.
  [[nodiscard]] bool counts_rounds() const;
};

struct RunShape {
  Lane lane{};
  std::vector<Phase> phases{};  ///< In the order of time.

  // "The whole loop" is the longest phase, and large ones that adjoin it. In a run with no loop
  // that matters, it is the time from the first work for the GPU to the last wait, and has no
  // steps.
  Time start_ns{0};
  Time end_ns{0};
  std::size_t first_phase{0};
  std::size_t end_phase{0};

  [[nodiscard]] double ns() const { return static_cast<double>(end_ns - start_ns); }
  [[nodiscard]] std::span<const Phase> main_phases() const {
    return std::span{phases}.subspan(first_phase, end_phase - first_phase);
  }
  [[nodiscard]] double step_count() const;
  /// The loop that takes the most of the whole loop's time, or nullptr.
  [[nodiscard]] const Loop* main_loop() const;
};

RunShape shape_of(const timeline::Timeline& timeline);

}  // namespace launchbench::steps

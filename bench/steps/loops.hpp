// Finds the loops in a lane's calls.
#pragma once

#include "steps/bursts.hpp"

namespace launchbench::steps {

using timeline::Time;

/// It lasts from the end of the step before it to the end of its own last call.
struct Step {
  std::uint32_t first{0};  ///< A position in the lane's calls.
  std::uint32_t end{0};
  Time start_ns{0};
  Time end_ns{0};

  [[nodiscard]] double ns() const { return static_cast<double>(end_ns - start_ns); }
};

/// Steps that only the light series has.
struct CountedSteps {
  Time start_ns{0};
  Time end_ns{0};
  double steps{0};
  double ns{0};  ///< Less than its span if it shares that with another loop.
};

struct Loop {
  std::vector<Step> steps{};  ///< Not empty. Other work may lie between them.
  std::vector<CountedSteps> counted{};
  bool is_irregular{false};  ///< Its steps use the same kernels, but in no fixed order.
  /// The host waits seldom and long, so a step's own time is only that of queueing its work.
  bool runs_ahead{false};

  [[nodiscard]] Time start_ns() const;
  [[nodiscard]] Time end_ns() const;
  [[nodiscard]] double step_count() const;
  [[nodiscard]] double total_ns() const;
};

/// Loops that take next to none of the time are left out, and so are their first steps where those
/// are a warm-up. If the timeline has the user's range, that marks the steps of the one loop.
std::vector<Loop> find_loops(const timeline::Timeline& timeline, const Lane& lane,
                             const std::vector<Burst>& bursts);

}  // namespace launchbench::steps

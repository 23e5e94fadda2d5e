// Where a process's time went, from its start to its end.
#pragma once

#include "steps/run_shape.hpp"

namespace launchbench::steps {

struct LoopFigures {
  double steps{0};
  double ns{0};
  double mean_ns{0};
  double p10_ns{0};
  double median_ns{0};
  double p90_ns{0};
  /// The median of the last tenth of the steps, over that of the first tenth.
  double drift{1};
  /// A slow step takes over twice the median of those around it.
  double slow_steps{0};
  double slow_share{0};  ///< Of the loop's time.
  double calls_in_a_step{0};
  /// The mean step in each of a few stretches of the loop, which are less alike than neighbouring
  /// steps are. Their spread says how sure the mean is. Empty if the host runs ahead.
  std::vector<double> batch_means_ns{};
  bool is_irregular{false};
  bool runs_ahead{false};  ///< Then only the mean says how long the GPU takes over a step.
};

LoopFigures figures_of(const Loop& loop);

/// For each of a loop's steps, the index of the median one among those around it.
std::vector<std::size_t> usual_step_around_each(const std::vector<double>& times_ns);
bool is_slow(double ns, double usual_ns);

enum class PartKind : std::uint8_t {
  start_up,  ///< Until the first use of a kernel of the main loop.
  warm_up,
  loop,
  between,
  work,  ///< For the GPU, with no loop.
  after,
  exit,  ///< From the last call on.
  not_watched,
  before,  ///< In place of the start-up, since a trace may begin anywhere.
};

struct Part {
  PartKind kind{PartKind::loop};
  double start_ns{0};  ///< From the start of the process.
  double ns{0};
  bool is_main{false};  ///< It is in the whole loop.
  double rounds{1};
  std::vector<LoopFigures> loops{};
};

/// The parts follow one another without a gap, so they add up to the process's time.
std::vector<Part> account_of(const timeline::Timeline& timeline, const RunShape& shape);

/// The process's CPU time over this span, as a share of one core. Nothing if it is not known.
std::optional<double> cpu_share_in(const timeline::Timeline& timeline, Time start_ns, Time end_ns);

}  // namespace launchbench::steps

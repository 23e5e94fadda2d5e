#pragma once

#include <optional>
#include <string_view>

#include "core/statistics.hpp"
#include "inject/swap/format.hpp"

namespace launchbench::swapping {

/// One side of a trial against the program as it is, over the rounds that have both.
struct PairedGain {
  std::size_t rounds{0};
  double step_ns{0};  ///< As it is.
  double swapped_step_ns{0};
  double waiting_share{0};  ///< Of the step as it is, in which the host waits for the GPU.
  double swapped_waiting_share{0};
  std::optional<Interval> interval{};  ///< 95%, of the gain. Too few rounds have none.

  [[nodiscard]] double gain() const { return step_ns / swapped_step_ns; }
  /// "faster", "slower", "same" or "undecided".
  [[nodiscard]] std::string_view verdict() const;
};

PairedGain paired_gain(const std::vector<swap_format::Block>& blocks, int side);

}  // namespace launchbench::swapping

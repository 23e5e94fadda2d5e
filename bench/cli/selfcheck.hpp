#pragma once

#include <map>
#include <string>

#include "core/record.hpp"

namespace launchbench {

inline constexpr const char* selfcheck_family = "selfcheck/spin";
void selfcheck_body(Trial& trial);

struct TimerCheck {
  double floor_ns{0};       ///< The reading for a length of zero.
  double resolution_ns{0};  ///< The smallest step seen between two samples.
  double error_ns{0};       ///< Reading less floor less length, at the length where it is worst.
  std::string problem{};    ///< Empty when the timer is right.
};

/// Judges a timer by its records of known lengths in nanoseconds, one of them zero.
TimerCheck judge_timer(Timer timer, const std::map<double, Record>& by_length);

}  // namespace launchbench

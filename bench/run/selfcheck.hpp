// Checks every timer against kernels of known length.
#pragma once

#include <map>
#include <set>
#include <string>

#include "run/executor.hpp"

namespace launchbench {

/// Workers know its body. The axis `us` is the kernel's length.
inline constexpr const char* selfcheck_family = "selfcheck/spin";

struct TimerCheck {
  double floor_ns{0};       ///< The reading for a length of zero.
  double resolution_ns{0};  ///< The smallest step seen between two samples.
  double error_ns{0};       ///< Reading less floor less length, at the length where it is worst.
  std::string problem{};    ///< Empty when the timer is right.
};

struct Selfcheck {
  std::map<Timer, TimerCheck> timers{};
  std::set<Warning> warnings{};

  [[nodiscard]] bool passed() const;
};

/// Throws NoGpu.
Selfcheck check_timers(Executor& executor, int device);
/// Judges a timer by its records of known lengths in nanoseconds, one of them zero.
TimerCheck judge_timer(Timer timer, const std::map<double, Record>& by_length);

}  // namespace launchbench

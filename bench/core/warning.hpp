#pragma once

#include <set>

#include "launchbench/measurement.hpp"

namespace launchbench {

inline constexpr int warning_count = static_cast<int>(Warning::unrecorded_work) + 1;

/// Judges the SM clock as measured before and after a case.
std::set<Warning> clock_warnings(double before_mhz, double after_mhz, double nominal_mhz);

}  // namespace launchbench

// The time of a call in a loop that lasts, where the power limit may lower the clock.
#pragma once

#include "launchbench/session.hpp"

namespace launchbench {

/// Follows the sampling that gave `measurement` its median. If the options and the call ask for a
/// lasting load, adds its figures and its calls, and waits for the clock to recover.
void add_sustained(const Work& work, const MeasureOptions& options, GpuContext& gpu,
                   Measurement& measurement);

}  // namespace launchbench

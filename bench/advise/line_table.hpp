#pragma once

#include "advise/findings.hpp"
#include "advise/origins.hpp"

namespace launchbench::advise {

/// What each of the user's lines costs in a mean step, the costliest first. Empty if no line is
/// known. `time_scale` is as for the kernels.
std::vector<LineUse> lines_in_a_step(const Baseline& baseline, const std::vector<Origin>& origins,
                                     double logged_steps, double time_scale);

}  // namespace launchbench::advise

#pragma once

#include "advise/findings.hpp"

namespace launchbench::advise {

/// The costliest first. The graph holds `logged_steps`, and its times are scaled by `time_scale`.
std::vector<KernelUse> kernels_in_a_step(const Baseline& baseline,
                                         const std::vector<Origin>& origins, double logged_steps,
                                         double time_scale);

}  // namespace launchbench::advise

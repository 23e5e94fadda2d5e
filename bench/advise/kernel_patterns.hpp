// Work on the GPU that is commonly slower than it need be, told by the names of its kernels.
#pragma once

#include "advise/findings.hpp"
#include "advise/origins.hpp"

namespace launchbench::advise {

/// Those that take a noticeable part of a step of `step_ns`, the costliest first.
std::vector<KernelPattern> kernel_patterns(const Baseline& baseline,
                                           const std::vector<Origin>& origins, double logged_steps,
                                           double step_ns);

}  // namespace launchbench::advise

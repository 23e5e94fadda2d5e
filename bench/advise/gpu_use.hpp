// How the GPU spends a step: on which kernels, and idle behind what.
#pragma once

#include "advise/findings.hpp"

namespace launchbench::advise {

/// Sets the findings from `busy_ns` to `operators`. The graph holds `logged_steps`.
void add_gpu_use(const Baseline& baseline, const Played& played, double logged_steps,
                 Findings& findings);

/// The step of median length, as it is played.
std::vector<TraceEvent> typical_step(const Baseline& baseline, const Played& played,
                                     const std::vector<Origin>& origins, const steps::Loop* loop);

}  // namespace launchbench::advise

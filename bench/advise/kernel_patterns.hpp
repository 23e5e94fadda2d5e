// Work on the GPU that is commonly slower than it need be, told by the names of its kernels.
#pragma once

#include "advise/findings.hpp"
#include "advise/origins.hpp"

namespace launchbench::advise {

KernelWork work_of(const std::vector<ActionId>& launches, const Baseline& baseline,
                   const std::vector<Origin>& origins, double logged_steps,
                   const std::map<Id, double>& shares_of_graphs = {});

/// Those that take a noticeable part of a step and have no advice yet, the costliest first.
std::vector<KernelPattern> kernel_patterns(const Baseline& baseline, const Findings& findings,
                                           double logged_steps);

}  // namespace launchbench::advise

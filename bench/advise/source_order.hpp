// A step is found from the calls, and ends with a wait. The user captures the body of a loop, in
// which that wait may lie halfway, as the one in a gradient scaler's step does.
#pragma once

#include "advise/origins.hpp"

namespace launchbench::advise {

/// The graph's steps, each cut anew where the lines show that its loop's body begins elsewhere.
std::vector<StepActions> steps_in_source_order(const Baseline& baseline,
                                               const std::vector<Origin>& origins);

}  // namespace launchbench::advise

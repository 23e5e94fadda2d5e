// What was different about the steps that took far longer than those around them.
#pragma once

#include "advise/findings.hpp"

namespace launchbench::advise {

/// Sets `slow_steps` and `slow_causes`. Only steps whose calls were logged can be explained.
void add_slow_steps(const Baseline& baseline, Findings& findings);

}  // namespace launchbench::advise

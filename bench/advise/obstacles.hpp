// What would stop a capture of the step, or make its replay wrong.
#pragma once

#include "advise/findings.hpp"

namespace launchbench::advise {

/// Sets `obstacles`, with one for each kind and line, and `kernels_with_unclear_changes`. What a
/// step does before its first launch and after its last can stay outside a graph, and is none.
void add_obstacles(const Baseline& baseline, double logged_steps, Findings& findings);

}  // namespace launchbench::advise

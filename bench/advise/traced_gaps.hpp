// What the host does between its calls, where a trace has its operators, ranges and functions.
#pragma once

#include "advise/graph.hpp"

namespace launchbench::advise {

/// Does for a trace what explain_gaps does for a live run. It also finds the time in the loader
/// and in the profiler's own code.
double explain_traced_gaps(DependencyGraph& graph, const timeline::Timeline& timeline,
                           const Costs& costs);

}  // namespace launchbench::advise

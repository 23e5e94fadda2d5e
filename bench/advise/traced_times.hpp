// A trace has the GPU's true times, but seldom says which stream or event a call waited for.
#pragma once

#include "advise/graph.hpp"

namespace launchbench::advise {

/// Sets each action's work, and what it comes after, so that the graph plays as the trace went.
/// Work comes after whatever had last ended on its GPU, and a wait after whatever had last ended
/// anywhere. So no change makes work overlap that did not overlap in the trace.
void take_times_from_spans(DependencyGraph& graph, const timeline::Timeline& timeline,
                           const Costs& costs);

}  // namespace launchbench::advise

#pragma once

#include "advise/graph.hpp"

namespace launchbench::advise {

/// The GPU's times are from samples, but every wait was observed, and its end shows when the work
/// before it really ended. This corrects that work by the difference, and splits each blocking
/// call's time into waiting and its own cost. Afterwards the graph plays as the run went.
void calibrate(DependencyGraph& graph, const timeline::Timeline& timeline, const Costs& costs);

}  // namespace launchbench::advise

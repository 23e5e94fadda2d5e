// What the host does between its calls. A graph removes a framework's dispatch. It does not remove
// the program's own work, or its waiting for data.
#pragma once

#include "advise/framework.hpp"
#include "advise/graph.hpp"

namespace launchbench::advise {

/// Sets each action's `dispatch_ns`, `awaiting_ns` and `sleeping_ns`. It goes by where the thread
/// was found during such gaps, and else by the library that made the call. Gives the dispatch that
/// was judged in the second way, which is less sure.
double explain_gaps(DependencyGraph& graph, const timeline::Timeline& timeline, const Costs& costs,
                    Framework framework);

}  // namespace launchbench::advise

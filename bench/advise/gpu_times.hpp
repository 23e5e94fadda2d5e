// Only some calls were timed on the GPU. This gives every call a time from those.
#pragma once

#include "advise/costs.hpp"
#include "timeline/timeline.hpp"

namespace launchbench::advise {

/// For each call of the timeline. It comes from the timings nearest in time at the same place in
/// the step, or else from those of the same kernel. It is 0 for a call that queues no work.
std::vector<double> gpu_times(const timeline::Timeline& timeline, const Costs& costs);

/// Those of a graph's nodes, or none. Where branches overlap, they add up to more than `graph_ns`.
std::vector<double> node_times(const timeline::Timeline& timeline, timeline::Id graph,
                               double graph_ns, const Costs& costs);

/// How a graph's time divides among its nodes, as shares of it. Empty if they were not timed.
std::vector<double> node_shares(const timeline::Timeline& timeline, timeline::Id graph,
                                double graph_ns, const Costs& costs);

}  // namespace launchbench::advise

// A profiler slows the host. A change that removes launches would remove that cost too, which is
// no gain for a program that runs without one.
#pragma once

#include "advise/graph.hpp"
#include "core/statistics.hpp"

namespace launchbench::advise {

/// How many times as long launches and their dispatch take under this profiler.
Interval slowdown_under(const timeline::Profiler& profiler);

/// The graph as it would be without a profiler of this slowdown.
DependencyGraph without_the_profiler(DependencyGraph graph, double slowdown);

}  // namespace launchbench::advise

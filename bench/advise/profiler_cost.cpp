#include "advise/profiler_cost.hpp"

namespace launchbench::advise {

Interval slowdown_under(const timeline::Profiler& profiler) {
  // Launch-bound loops on an H100 and an H200: in C++, and seven models of torchvision.
  constexpr Interval of_calls{1.3, 1.7};
  constexpr Interval with_operators{1.4, 2.8};
  constexpr Interval with_stacks{1.8, 4.5};
  if (profiler.has_stacks) return with_stacks;
  return profiler.has_operators ? with_operators : of_calls;
}

DependencyGraph without_the_profiler(DependencyGraph graph, double slowdown) {
  // Beyond this, a launch loads code or waits for room in the queue.
  constexpr double longest_launch_ns = 100'000;
  for (Action& action : graph.actions) {
    const double dispatch_ns = action.dispatch_ns / slowdown;
    action.gap_ns -= action.dispatch_ns - dispatch_ns + std::exchange(action.profiler_ns, 0);
    action.dispatch_ns = dispatch_ns;
    // Allocating, or building a graph, is the driver's own work.
    if (queues_work(action.kind()) && !action.blocks)
      action.call_ns -= std::min(action.call_ns, longest_launch_ns) * (1 - 1 / slowdown);
  }
  return graph;
}

}  // namespace launchbench::advise

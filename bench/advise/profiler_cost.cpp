#include "advise/profiler_cost.hpp"

namespace launchbench::advise {

Interval slowdown_under(const timeline::Profiler& profiler) {
  // Launch-bound loops in C++ and PyTorch, traced on an H100.
  constexpr Interval of_tracing{1.4, 1.7};
  // With stacks, models of tiny operators took 2.4 to 3 times as long on a CPU. On a GPU, more of
  // the time is in the driver, which stacks do not slow.
  constexpr Interval with_stacks{1.7, 3};
  return profiler.has_stacks ? with_stacks : of_tracing;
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

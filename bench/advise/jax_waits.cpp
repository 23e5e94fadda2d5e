#include "advise/jax_waits.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace launchbench::advise {
namespace {

// From the end of the GPU's work, through JAX's threads, to the next launch.
constexpr double longest_round_trip_ns = 1e6;

// An array's block_until_ready() has no frame of Python, but neither has a lock or a socket. So it
// is taken for that only in a loop that needs no input, and for as long as the GPU explains.
double longest_bare_wait(const DependencyGraph& graph) {
  double work_ns = 0;
  for (const Action& action : graph.actions) {
    if (action.engine == Engine::upload) return 0;
    work_ns += action.work_ns;
  }
  return work_ns / std::max(1.0, static_cast<double>(graph.steps.size())) + longest_round_trip_ns;
}

}  // namespace

JaxWaits::JaxWaits(const DependencyGraph& graph, Framework framework)
    : is_jax_{framework == Framework::jax}, longest_bare_wait_ns_{longest_bare_wait(graph)} {}

InJax JaxWaits::place_of(const timeline::Site& site, timeline::ThreadState state,
                         const Action& action) const {
  if (!is_jax_) return InJax::no;
  const timeline::Frame& innermost = site.front();
  const bool waits = state == timeline::ThreadState::awaiting;
  if (!contains(innermost.file, "-packages/jax/")) {
    const bool is_bare = waits && !timeline::is_installed(innermost.file);
    return is_bare && action.gap_ns <= longest_bare_wait_ns_ ? InJax::fetching : InJax::no;
  }
  // float(), item() and NumPy all read an array through this property.
  const bool reads = innermost.function == "_value";
  const bool blocks = waits && contains(innermost.function, "block");
  // A jitted function launches from C++, so no launch need ever show this package.
  return reads || blocks ? InJax::fetching : InJax::dispatching;
}

}  // namespace launchbench::advise

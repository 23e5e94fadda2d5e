#include "advise/jax_waits.hpp"

#include <algorithm>
#include <map>

#include "advise/framework.hpp"
#include "advise/launchers.hpp"
#include "core/text.hpp"

namespace launchbench::advise {
namespace {

using timeline::Frame;

// From the end of the GPU's work, through JAX's threads, to the next launch.
constexpr double longest_round_trip_ns = 1e6;

std::set<Frame> waiting_lines(const timeline::Timeline& timeline) {
  std::map<Frame, int> more_waiting;
  for (const timeline::HostSample& sample : timeline.samples) {
    if (const Frame* own = users_frame(timeline.sites[sample.site]))
      more_waiting[*own] += sample.state == timeline::ThreadState::awaiting ? 1 : -1;
  }
  std::set<Frame> lines;
  for (const auto& [line, samples] : more_waiting) {
    if (samples > 0) lines.insert(line);
  }
  return lines;
}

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

JaxWaits::JaxWaits(const DependencyGraph& graph, const timeline::Timeline& timeline)
    : is_jax_{framework_of(timeline) == Framework::jax} {
  if (!is_jax_) return;
  lines_ = waiting_lines(timeline);
  longest_bare_wait_ns_ = longest_bare_wait(graph);
}

bool JaxWaits::is_in_jax(const timeline::Site& site, const Action& action) const {
  if (!is_jax_) return false;
  // A jitted function launches from C++, so no launch need ever show this package.
  if (contains(site.front().file, "-packages/jax/")) return true;
  return site.size() == 1 && lines_.contains(site.front()) &&
         action.gap_ns <= longest_bare_wait_ns_;
}

}  // namespace launchbench::advise

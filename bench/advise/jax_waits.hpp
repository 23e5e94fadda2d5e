// JAX waits for the GPU outside the driver, so only the samples of the host show where.
#pragma once

#include <set>

#include "advise/graph.hpp"

namespace launchbench::advise {

/// It finds nothing in another framework. In PyTorch, a line that stands waiting would be the
/// backward pass, which another thread launches.
class JaxWaits {
 public:
  JaxWaits(const DependencyGraph& graph, const timeline::Timeline& timeline);

  /// Whether a thread that was found at this site, in the gap before that action, was in JAX.
  [[nodiscard]] bool is_in_jax(const timeline::Site& site, const Action& action) const;
  /// The user's lines that mostly stand waiting.
  [[nodiscard]] const std::set<timeline::Frame>& lines() const { return lines_; }

 private:
  bool is_jax_;
  std::set<timeline::Frame> lines_;
  double longest_bare_wait_ns_{0};
};

}  // namespace launchbench::advise

// JAX waits for the GPU outside the driver, so only the samples of the host show where.
#pragma once

#include "advise/framework.hpp"
#include "advise/graph.hpp"

namespace launchbench::advise {

/// Where a sample found a thread: in no part of JAX, launching, or getting a result.
enum class InJax : std::uint8_t { no, dispatching, fetching };

class JaxWaits {
 public:
  JaxWaits(const DependencyGraph& graph, Framework framework);

  /// For a sample in the gap before that action. The site must not be empty.
  [[nodiscard]] InJax place_of(const timeline::Site& site, timeline::ThreadState state,
                               const Action& action) const;

 private:
  bool is_jax_;
  double longest_bare_wait_ns_;
};

}  // namespace launchbench::advise

// Threads that take turns, as PyTorch's forward and backward passes do, act as one: a lane.
#pragma once

#include <set>

#include "timeline/timeline.hpp"

namespace launchbench::steps {

/// Indices into a timeline's calls, in the order of time.
using CallIndices = std::vector<std::uint32_t>;

struct Lane {
  std::set<timeline::ThreadId> threads{};
  CallIndices calls{};
};

/// The lane that queues the most work. Steps are found in its calls.
Lane busiest_lane(const timeline::Timeline& timeline);

}  // namespace launchbench::steps

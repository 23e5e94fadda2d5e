// A trace is cut from a longer run at two arbitrary moments, and it has the GPU's true times.
// Both bear on what its steps are.
#pragma once

#include "steps/loops.hpp"

namespace launchbench::steps {

/// Drops what only looks like a step: a last mark with no work in it, and work from before the
/// trace. A loop with nothing else goes too. The others get the GPU's pace where that is slower.
void fit_loops_to_the_trace(std::vector<Loop>& loops, const timeline::Timeline& timeline,
                            const Lane& lane);

/// Whether the loop is more likely the layers of a model than its steps: it is short, never waits,
/// and other kernels come before or after it, as a model's embedding and head do.
bool may_be_layers(const Loop& loop, const timeline::Timeline& timeline, const Lane& lane);

/// All of the lane's calls between these times, as a loop of one step. Nothing if it has none.
std::optional<Loop> one_step(const timeline::Timeline& timeline, const Lane& lane, Time start_ns,
                             Time end_ns);

}  // namespace launchbench::steps

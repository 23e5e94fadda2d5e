#pragma once

#include "steps/loops.hpp"

namespace launchbench::steps {

/// Between the windows of a long run, only the calls of each kernel are counted. This turns those
/// counts into steps of the loops that the windows show.
void add_counted_steps(const timeline::Timeline& timeline, std::vector<Loop>& loops);

}  // namespace launchbench::steps

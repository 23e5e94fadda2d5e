// The time of a step over the whole run, in few enough points to draw.
#pragma once

#include "steps/run_shape.hpp"

namespace launchbench::steps {

/// Steps that follow one another in one loop.
struct SeriesPoint {
  double start_ns{0};  ///< From the start of the process.
  double steps{0};
  double mean_ns{0};
};

/// One series for each of the longest loops, the longest first.
std::vector<std::vector<SeriesPoint>> series_of(const timeline::Timeline& timeline,
                                                const RunShape& shape);

}  // namespace launchbench::steps

// Hardware counters, through CUPTI's range profiler.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cupti/recorder.hpp"

namespace launchbench::cupti {

/// The totals over one call of `run`, by Nsight Compute's names.
/// The GPU counts only a few at once, so `prepare` and `run` are called many times. Both must leave
/// the device idle. Throws Unavailable, as where counters are for administrators only.
std::map<std::string, double> read_counters(const std::vector<std::string>& names, int device,
                                            const std::function<void()>& prepare,
                                            const std::function<void()>& run);

}  // namespace launchbench::cupti

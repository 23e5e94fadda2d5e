#pragma once

#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <sstream>
#include <string>
#include <thread>

namespace launchbench {

/// A scheduler may have given this job only some of the machine's cores.
inline int usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
}

/// Of those, the ones that one of `ranks` can keep busy. `quota` is a control group's cpu.max.
inline int share_of_cores(int cores, const std::string& quota, int ranks) {
  std::istringstream words{quota};
  std::int64_t allowed_us = 0;
  std::int64_t period_us = 0;
  if (words >> allowed_us >> period_us && period_us > 0)
    cores = static_cast<int>(std::min<std::int64_t>(cores, allowed_us / period_us));
  return cores / std::max(1, ranks);
}

}  // namespace launchbench

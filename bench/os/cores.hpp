#pragma once

#include <sched.h>

#include <algorithm>
#include <thread>

namespace launchbench {

/// A scheduler may have given this job only some of the machine's cores.
inline int usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
}

}  // namespace launchbench

// Hands a plan to another process, such as one that a profiler starts.
#pragma once

#include "run/supervisor.hpp"

namespace launchbench {

void save_plan(const Plan& plan, const fs::path& path);
Plan load_plan(const fs::path& path);

}  // namespace launchbench

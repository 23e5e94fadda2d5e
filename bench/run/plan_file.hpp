// Hands a plan to another process, such as one that a profiler starts.
#pragma once

#include "run/executor.hpp"

namespace launchbench {

/// The hidden command that runs a saved plan; its argument is the file.
inline constexpr const char* plan_command = "--run-plan";

void save_plan(const Plan& plan, const fs::path& path);
Plan load_plan(const fs::path& path);

}  // namespace launchbench

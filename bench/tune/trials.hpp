// What a worker does with one configuration.
#pragma once

#include "launchbench/benchmark.hpp"

namespace launchbench::tune {

inline constexpr const char* body_key = "tune";

/// Runs the Job in the case's payload.
void run_trial(Trial& trial);

}  // namespace launchbench::tune

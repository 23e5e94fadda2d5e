// Condenses many steps into one.
#pragma once

#include "record/repetition.hpp"

namespace launchbench::record {

/// Each call of the step, with its median times in `calls`. Empty if the step is not there twice.
std::vector<Call> typical_calls(SeenCalls calls, const Pattern& pattern);

/// Adds what the GPU did for each call. False, and nothing added, unless two steps have all their
/// operations.
bool add_trace(std::vector<Call>& step, SeenCalls calls, const Pattern& pattern,
               const std::vector<SeenOperation>& operations);

}  // namespace launchbench::record

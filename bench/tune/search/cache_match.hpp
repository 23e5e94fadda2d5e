// Sets a captured launch's time in its program beside its replays. Pure arithmetic.
#pragma once

#include <map>

#include "tune/job/request.hpp"

namespace launchbench::tune {

/// By events, as the times in the program are.
using ReplayTimes = std::map<CacheState, double>;

/// Whether some state of the cache, or a mixture of them, comes within 25% of that time.
bool can_explain(const ReplayTimes& replays, double in_program_ns);
/// The first of the states that come nearest to it, as far as events can tell.
CacheState nearest_state(const ReplayTimes& replays, double in_program_ns);

}  // namespace launchbench::tune

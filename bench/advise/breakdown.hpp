// What a step is made of, in a form that two runs can be compared by.
#pragma once

#include "advise/findings.hpp"

namespace launchbench::advise {

/// The GPU's idle time in a play, by its cause, and by the call or the host's work behind it.
using IdleTimes = std::map<std::pair<IdleCause, std::string>, double>;

/// Sets `breakdown`, `stalls`, `pauses` and `operators`. It needs the findings about the GPU.
void add_breakdown(const Baseline& baseline, const IdleTimes& idle_times, double logged_steps,
                   Findings& findings);

}  // namespace launchbench::advise

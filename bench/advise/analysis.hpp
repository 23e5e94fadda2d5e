// From one process's timeline to what `advise` finds in it. It needs no GPU.
#pragma once

#include "advise/findings.hpp"

namespace launchbench::advise {

Findings analyse(const timeline::Timeline& timeline, const Costs& costs);

}  // namespace launchbench::advise

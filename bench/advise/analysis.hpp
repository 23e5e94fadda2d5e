// From one process's timeline to what `advise` finds in it. It needs no GPU.
#pragma once

#include "advise/findings.hpp"

namespace launchbench::advise {

Findings analyse(const timeline::Timeline& timeline, const Costs& costs);

/// Whether the GPU is its limit, and a lower precision might lift that.
bool needs_product_rates(const timeline::Timeline& timeline, const Costs& costs);

}  // namespace launchbench::advise

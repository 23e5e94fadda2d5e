// From the folders that `tune` wrote to what the injected library is asked to do.
#pragma once

#include "inject/swap/format.hpp"
#include "swapping/options.hpp"

namespace launchbench::swapping {

/// All but the folder to work in. Throws UsageError.
swap_format::SwapOrders orders_for(const Options& options);

}  // namespace launchbench::swapping

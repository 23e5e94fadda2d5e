// The tool of `launchbench try`.
#pragma once

#include "inject/swap/format.hpp"

namespace launchbench::inject {

void start_swapping(const swap_format::SwapOrders& orders);

}  // namespace launchbench::inject

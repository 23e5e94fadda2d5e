#pragma once

#include "inject/log/orders.hpp"

namespace launchbench::inject {

/// For `advise`. It writes a timeline of this process, and draws no conclusion from it.
void start_logging(const LogOrders& orders);

}  // namespace launchbench::inject

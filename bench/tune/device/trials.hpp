// What a worker does with one configuration.
#pragma once

#include "launchbench/benchmark.hpp"

namespace launchbench::tune {

/// The body that runs the Request in a case's payload. It keeps buffers from one case to the next.
Body make_body();

}  // namespace launchbench::tune

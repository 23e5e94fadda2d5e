#pragma once

#include "timeline/timeline.hpp"

namespace launchbench::timeline {

/// Gives each call the operator, range and line of Python that its thread was in. The calls and
/// the activities must be in order.
void add_call_details(Timeline& timeline);

}  // namespace launchbench::timeline

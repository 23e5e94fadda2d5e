#pragma once

#include "advise/findings.hpp"

namespace launchbench::advise {

/// Where these calls are made, the commonest place first.
std::vector<CallPlace> places_of(const Baseline& baseline, const std::vector<ActionId>& calls,
                                 double logged_steps);

}  // namespace launchbench::advise

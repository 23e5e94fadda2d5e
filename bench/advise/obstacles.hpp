#pragma once

#include "advise/findings.hpp"

namespace launchbench::advise {

/// Where these calls are made, the commonest first. The graph holds `logged_steps`.
std::vector<CallPlace> places_of(const Baseline& baseline, const std::vector<ActionId>& calls,
                                 double logged_steps);

/// What stands in the way of capturing the steps in graphs.
std::vector<Obstacle> obstacles_to_capture(const Baseline& baseline, double logged_steps);

}  // namespace launchbench::advise

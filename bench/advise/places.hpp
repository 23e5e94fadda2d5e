#pragma once

#include "advise/findings.hpp"

namespace launchbench::advise {

/// Where these calls are made, the commonest place first.
std::vector<CallPlace> places_of(const Baseline& baseline, const std::vector<ActionId>& calls,
                                 double logged_steps);
/// The lines in which JAX waits for a result, the longest first.
std::vector<CallPlace> places_of_fetches(const DependencyGraph& graph);

}  // namespace launchbench::advise

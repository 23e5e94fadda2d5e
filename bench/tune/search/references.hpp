#pragma once

#include "run/executor.hpp"
#include "tune/compile/experiment.hpp"

namespace launchbench::tune {

/// Gives each candidate the output that it must produce, by running the --reference kernel or
/// else every configuration once. A candidate that goes wrong meanwhile is decided there and then.
/// `plan` supplies the settings. Returns remarks for the user.
std::vector<std::string> establish_references(Executor& executor, Experiment& experiment,
                                              Plan plan);

}  // namespace launchbench::tune

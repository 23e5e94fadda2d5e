#pragma once

#include "run/executor.hpp"
#include "tune/candidates/experiment.hpp"

namespace launchbench::tune {

/// Has a worker replay the experiment's capture, and so gives every variant its outputs and the
/// program's state of the cache. Returns remarks for the user. Throws std::runtime_error unless the
/// replay gives the program's output in about the program's time. `settings` is a plan with no
/// cases.
std::vector<std::string> replay_capture(Experiment& experiment, Executor& executor, Plan settings);

}  // namespace launchbench::tune

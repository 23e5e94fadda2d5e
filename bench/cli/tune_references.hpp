#pragma once

#include "run/supervisor.hpp"
#include "tune/experiment.hpp"

namespace launchbench {

/// Gives each candidate the output that it must produce, by running the --reference kernel or
/// else every configuration once. A candidate that goes wrong meanwhile is decided there and then.
/// `plan` supplies the settings.
void establish_references(tune::Experiment& experiment, Plan plan);

}  // namespace launchbench

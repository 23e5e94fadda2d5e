// What `tune` prints before it times anything.
#pragma once

#include "output/table.hpp"
#include "tune/candidates/experiment.hpp"

namespace launchbench::tune {

/// The kernels, their compilers, and any doubt about the input.
void print_kernels(const Experiment& experiment, Console& console);
void print_plan(const Experiment& experiment, Console& console);

}  // namespace launchbench::tune

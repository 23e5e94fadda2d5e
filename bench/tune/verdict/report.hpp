// What `tune` prints.
#pragma once

#include "output/table.hpp"
#include "tune/verdict/standings.hpp"

namespace launchbench::tune {

/// The kernels, their compilers, and any doubt about the input.
void print_kernels(const Experiment& experiment, Console& console);
void print_plan(const Experiment& experiment, Console& console);
/// Each problem's ranking and verdict.
void print_verdicts(const Standings& standings, Console& console);

}  // namespace launchbench::tune

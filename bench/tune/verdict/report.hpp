// What `tune` prints.
#pragma once

#include "output/table.hpp"
#include "tune/verdict/verdict.hpp"

namespace launchbench::tune {

/// The kernel, its compilers, and any doubt about the input.
void print_kernel(const Experiment& experiment, Console& console);
void print_plan(const Experiment& experiment, Console& console);
/// Each problem's ranking and verdict.
void print_verdicts(const Experiment& experiment, const std::vector<Summary>& rows,
                    const std::vector<ProblemVerdict>& verdicts, Console& console);

}  // namespace launchbench::tune

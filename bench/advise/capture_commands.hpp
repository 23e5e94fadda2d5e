#pragma once

#include "advise/analysis.hpp"
#include "output/table.hpp"

namespace launchbench::advise {

/// How to capture each of the costliest kernels. `command` is the program's, as a shell takes it.
void print_capture_commands(const Analysis& analysis, const std::string& command, Console& console);

}  // namespace launchbench::advise

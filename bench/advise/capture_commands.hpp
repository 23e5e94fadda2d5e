#pragma once

#include "advise/findings.hpp"
#include "output/table.hpp"

namespace launchbench::advise {

/// How to capture each of the costliest kernels. `command` is the program's, as a shell takes it.
void print_capture_commands(const Findings& findings, const std::string& command, Console& console);

/// On one line, as a user would type it.
std::string as_typed(const std::vector<std::string>& command);

}  // namespace launchbench::advise

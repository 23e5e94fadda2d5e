#pragma once

#include "advise/findings.hpp"
#include "output/table.hpp"

namespace launchbench::advise {

/// The decision first, then the account of the run and the kernels.
void print(const Findings& findings, Console& console);

}  // namespace launchbench::advise

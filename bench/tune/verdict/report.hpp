// What `tune` prints once it has timed.
#pragma once

#include "output/table.hpp"
#include "tune/verdict/standings.hpp"

namespace launchbench::tune {

/// Each problem's ranking and verdict.
void print_verdicts(const Standings& standings, Console& console);

}  // namespace launchbench::tune

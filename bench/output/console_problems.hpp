// What stands in for the tables of a large run: its problems, counted by kind.
#pragma once

#include <string>

#include "output/results.hpp"
#include "output/table.hpp"

namespace launchbench {

/// Why cases were skipped, each warning with its remedy, and how many intervals are wide.
/// Skipped rows with `hidden_note` are left out.
void print_problems(const Results& results, Console& console, const std::string& hidden_note);
/// How many figures come from a shared core, which the tables do not show.
void print_shared_cores(const Results& results, Console& console);

}  // namespace launchbench

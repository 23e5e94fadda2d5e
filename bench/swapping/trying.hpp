// `launchbench try`: runs the program once with tune's winners swapped in, and says what came of
// it.
#pragma once

#include "os/files.hpp"
#include "output/table.hpp"
#include "swapping/options.hpp"

namespace launchbench::swapping {

/// Gives the program's exit status, or 1 if that is 0 and the trial failed. Throws UsageError or
/// program::CannotStart.
int try_in_the_program(const Options& options, const fs::path& folder, Console& console);

}  // namespace launchbench::swapping

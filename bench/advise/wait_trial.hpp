#pragma once

#include "advise/options.hpp"
#include "os/files.hpp"
#include "output/table.hpp"
#include "program/foreground.hpp"

namespace launchbench::advise {

/// Starts the program, whose processes write their timelines into `folder`. `wait_mode` is spin,
/// yield or block, or empty to leave that to the program.
program::ForegroundProgram start_watched(const Options& options, const fs::path& folder,
                                         const std::string& wait_mode);

/// Runs the program once in each wait mode, and prints and writes its step in each. Throws
/// std::runtime_error if the program fails.
void try_waits(const Options& options, const fs::path& folder, Console& console);

}  // namespace launchbench::advise

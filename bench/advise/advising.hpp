// `launchbench advise`: runs a program under the injected library, and gives the advice.
#pragma once

#include "advise/options.hpp"
#include "os/files.hpp"
#include "output/table.hpp"
#include "run/executor.hpp"

namespace launchbench::advise {

/// Returns the program's exit status. Once the program has started, no failure of ours is thrown.
int watch_and_advise(const Options& options, const fs::path& folder, Executor& executor,
                     Console& console);
}  // namespace launchbench::advise

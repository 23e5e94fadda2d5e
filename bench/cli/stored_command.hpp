// Lets `tune --resume --out DIR` stand for the whole command that started the run.
#pragma once

#include "cli/options.hpp"
#include "os/files.hpp"

namespace launchbench {

void store_command(const Options& options, const fs::path& folder);
/// Where `given` names no file and no config: the stored command, followed by the given options.
/// It then changes to the folder in which that command was run. Throws UsageError.
Options with_stored_command(const Options& given);

}  // namespace launchbench

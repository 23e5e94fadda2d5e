// `launchbench advise --from`: the advice from a stored run or from traces, with no GPU.
#pragma once

#include "advise/options.hpp"
#include "os/files.hpp"
#include "output/table.hpp"

namespace launchbench::advise {

/// Files are written only if `out` is not empty. Throws UsageError.
void advise_from_files(const Options& options, const fs::path& out, Console& console);

}  // namespace launchbench::advise

// The source of a PyTorch extension names headers that its build would find through Python.
#pragma once

#include <vector>

#include "tune/compile/source_file.hpp"

namespace launchbench::tune {

/// The folders of PyTorch's and Python's headers, as the python3 on PATH has them. None if the
/// source includes nothing of PyTorch's that `given` lacks, or if that Python has no PyTorch.
std::vector<fs::path> torch_folders_for(const SourceFile& source,
                                        const std::vector<fs::path>& given,
                                        const fs::path& scratch);

}  // namespace launchbench::tune

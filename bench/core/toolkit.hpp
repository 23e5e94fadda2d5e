// Finding the parts of the CUDA Toolkit that are used at run time.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/files.hpp"

namespace launchbench {

/// Existing toolkit folders, best first: the one this was built with, CUDA_HOME, that of the nvcc
/// on PATH, and /usr/local/cuda.
std::vector<fs::path> toolkit_folders();
/// Paths to try for a toolkit library, ending with the bare name for the loader to search.
std::vector<std::string> toolkit_library(const std::string& file_name);
std::optional<fs::path> find_nvcc();
std::vector<fs::path> toolkit_include_folders();

}  // namespace launchbench

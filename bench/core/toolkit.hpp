// The CUDA installation at run time: where its parts are, and how it is set.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "os/files.hpp"

namespace launchbench {

/// Existing toolkit folders, best first: those in LAUNCHBENCH_TOOLKIT, the one this was built with,
/// CUDA_HOME, that of the nvcc on PATH, and /usr/local/cuda.
std::vector<fs::path> toolkit_folders();
/// Paths to try for a toolkit library, ending with the bare name for the loader to search.
std::vector<std::string> toolkit_library(const std::string& file_name);
std::optional<fs::path> find_nvcc();
std::vector<fs::path> toolkit_include_folders();
/// The CUDA_* variables that change timing, where they are set.
std::map<std::string, std::string> timing_variables();

}  // namespace launchbench

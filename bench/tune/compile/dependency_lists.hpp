// Asks each compiler which files it reads, and understands its answer. Paths are as it gives them,
// so a relative one starts at the folder in which it ran.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cuda/nvrtc.hpp"
#include "tune/compile/dependencies.hpp"

namespace launchbench::tune {

/// Makes each pass of nvcc's host compiler list its headers in a file, and its folders in the log.
inline constexpr const char* option_to_list_headers = "-Xcompiler=-MD,-Xpreprocessor,-v";
/// Makes the linker list its inputs in the log.
inline constexpr const char* option_to_list_libraries = "-Xlinker=--trace";

/// Runs NVRTC, and leaves its list in the current folder. It takes over standard error meanwhile,
/// so it is for a process that does nothing else.
NvrtcOutput compile_and_list(const std::string& source, const std::string& file_name,
                             const std::vector<std::string>& options);

/// Takes the lists of the compiler that has just run out of `folder` and out of its log. Nothing if
/// it left none.
std::optional<Dependencies> take_lists(const fs::path& folder, std::string& log);

}  // namespace launchbench::tune

// Follows the program's NVTX ranges, as the tool that NVTX_INJECTION64_PATH names.
#pragma once

#include <string>

namespace launchbench::inject {

/// Of the calling thread; empty outside any.
std::string innermost_range();
/// From now on, `listener` hears when a range of this name begins and ends, on the thread that does
/// it.
void listen_to_range(const std::string& name, void (*listener)(bool begins));

}  // namespace launchbench::inject

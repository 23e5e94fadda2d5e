// Follows the program's NVTX ranges, as the tool that NVTX_INJECTION64_PATH names.
#pragma once

#include <string>

namespace launchbench::inject {

/// Of the calling thread; empty outside any.
std::string innermost_range();
/// From now on, `begun` gets the name of each range that starts, on the thread that starts it.
void listen_to_ranges(void (*begun)(const char* name));

}  // namespace launchbench::inject

// Runs a replacement and the program's own launch from the same memory, and compares what they did.
#pragma once

#include <map>

#include "inject/swap/loaded_replacement.hpp"

namespace launchbench::inject {

/// The host's copies from the last check, since fresh pages would cost the next one most of its
/// time.
using SpareBuffers = std::multimap<std::size_t, std::string>;

/// Makes the call. Gives where the two differ, or nothing. The program goes on with its own
/// launch's output either way. No other thread may give the GPU work meanwhile. Throws
/// std::runtime_error.
std::string check_replacement(DriverCall& call, const LaunchCall& launch,
                              const std::vector<ParameterPlace>& places,
                              const swap_format::Swap& swap, LoadedReplacement& replacement,
                              SpareBuffers& spare);

}  // namespace launchbench::inject

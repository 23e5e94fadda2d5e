// Only CUPTI tells which cubin the driver takes from a fat binary, or compiles from PTX. A capture
// uses it for that alone.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace launchbench::inject {

/// From now on, `loaded` gets each cubin, on the thread that loads it. `paths` says where each
/// major version of CUPTI may be. Throws std::runtime_error when CUPTI is missing or in use.
void start_module_feed(const std::map<int, std::vector<std::string>>& paths,
                       void (*loaded)(std::string_view cubin));
/// Gives CUPTI back, if we have it. It serves one client.
void stop_module_feed();

}  // namespace launchbench::inject

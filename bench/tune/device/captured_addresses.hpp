#pragma once

#include <string>

namespace launchbench::tune {

/// Puts device memory at the addresses of a capture's allocations, for as long as this worker
/// lives. No pointer then needs patching. Ends the case if the addresses are taken.
void map_captured_addresses(const std::string& folder, int device);

}  // namespace launchbench::tune

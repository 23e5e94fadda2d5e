#pragma once

#include "os/files.hpp"
#include "timeline/timeline.hpp"

namespace launchbench::timeline {

/// Migrates a recording of 0.2.0, which holds one typical step of each loop. That step is logged a
/// few times over, and the loop's other steps go into the light series. Throws std::exception.
Timeline read_recording(const fs::path& path);

}  // namespace launchbench::timeline

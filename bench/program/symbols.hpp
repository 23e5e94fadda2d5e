// Looks up the functions and lines of native frames. It reads the program's files, so it runs where
// they are.
#pragma once

#include "timeline/reading.hpp"

namespace launchbench::program {

/// For each of the sites' frames that lies in the program's own code: that frame, with its
/// function, and with its file and line if the program was built with -g.
std::vector<timeline::Frame> name_frames(const std::vector<timeline::StoredTimeline>& timelines);

}  // namespace launchbench::program

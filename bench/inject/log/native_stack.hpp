// Who made the call that this thread is in. Our own frames and those of CUDA's libraries are left
// out.
#pragma once

#include "timeline/timeline.hpp"

namespace launchbench::inject {

/// Each frame has its module and offset.
timeline::Site native_site();
/// The file name of the innermost frame's library; empty if that is the program itself.
std::string calling_library();

}  // namespace launchbench::inject

#pragma once

#include "tune/job/options.hpp"

namespace launchbench::tune {

/// With --capture, the program's own launch becomes the first variant, and the user's take from it
/// whatever they leave open. Other options come back as they are. Throws UsageError.
Options with_capture_opened(Options options);

}  // namespace launchbench::tune

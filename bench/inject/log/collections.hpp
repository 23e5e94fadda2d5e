// Python's garbage collections, which no sample of its frames would show.
#pragma once

#include "inject/log/event_log.hpp"

namespace launchbench::inject {

/// From then on the log gets each long one. It does nothing outside Python. Any thread may call it,
/// once.
void log_collections(EventLog& log);

}  // namespace launchbench::inject

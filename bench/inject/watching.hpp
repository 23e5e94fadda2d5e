#pragma once

#include "record/recording.hpp"

namespace launchbench::inject {

/// For `advise`. One thread of ours drives a Watcher and saves its recording.
void start_watching(const record::Orders& orders);

}  // namespace launchbench::inject

#pragma once

#include "record/capture.hpp"

namespace launchbench::inject {

/// For `capture`. It counts the launches of the wanted kernel, and takes a Snapshot of one. All of
/// that happens inside the program's own calls.
void start_capturing(const record::CaptureOrders& orders);

}  // namespace launchbench::inject

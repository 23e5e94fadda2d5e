#pragma once

#include "inject/capture/format.hpp"

namespace launchbench::inject {

/// For `capture`. It counts the launches of the wanted kernel, and takes a Snapshot of one. All of
/// that happens inside the program's own calls.
void start_capturing(const capture_format::CaptureOrders& orders);

}  // namespace launchbench::inject

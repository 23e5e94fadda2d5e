#pragma once

#include <optional>
#include <string>

namespace launchbench {

/// The profiler, sanitizer or debugger that this process runs under.
const std::optional<std::string>& attached_tool();
bool is_under_sanitizer();
bool launches_block();

}  // namespace launchbench

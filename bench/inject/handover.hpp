// CUPTI serves one client. A profiler that the program starts later, such as torch.profiler,
// would find it taken and record nothing.
#pragma once

namespace launchbench::inject {

inline constexpr const char* cupti_was_wanted =
    "the program started a profiler of its own, and CUPTI serves one client";

/// From now on, a module that is linked to libcupti calls `give_way` before each of its own
/// attempts to become CUPTI's client. Modules that are loaded later are not covered.
void before_program_takes_cupti(void (*give_way)());

}  // namespace launchbench::inject

// The GPU that a sweep is compiled for.
#pragma once

#include <string>

#include "core/device.hpp"

namespace launchbench::tune {

struct Target {
  std::string architecture{};  ///< Such as "sm_90a".
  Device gpu{};
  bool is_assumed{false};  ///< There is no GPU, so this is a typical one.
};

/// "sm_90", "sm_90a" and "sm_100f" are 90, 90 and 100. Throws UsageError.
int capability_in(const std::string& architecture);
/// The limits of a capability, and the size of its best-known GPU. They are 0 for one unknown here.
Device typical_gpu(int capability);
/// Throws UsageError.
void require_runs_on(int built_for, int capability);

}  // namespace launchbench::tune

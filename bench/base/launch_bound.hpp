// The one meaning of "launch-bound".
#pragma once

namespace launchbench {

/// The GPU pauses briefly between any two kernels, so a smaller excess is not the host's doing.
inline constexpr double launch_bound_ratio = 1.5;

/// `as_launched_ns` is the time that some work takes at the pace at which the host launches it.
/// It has none of the host's other work in it. `on_the_gpu_ns` is the work's own time.
inline bool is_launch_bound(double as_launched_ns, double on_the_gpu_ns) {
  return as_launched_ns > launch_bound_ratio * on_the_gpu_ns;
}

}  // namespace launchbench

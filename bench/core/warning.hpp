#pragma once

#include <cstdint>
#include <set>
#include <string_view>

namespace launchbench {

enum class Warning : std::uint8_t {
  clock_low,
  clock_drift,
  throttled,
  gpu_shared,
  two_peaks,
  not_converged,
  debug_build,
  launch_blocking,
  tool_attached,
  no_cupti,
  gate_opened,
  cupti_overhead,
  stray_work,
  partial,
};
inline constexpr int warning_count = static_cast<int>(Warning::partial) + 1;

/// The stable name used in result files.
std::string_view to_string(Warning warning);
/// What happened, and the remedy.
std::string_view advice(Warning warning);

/// Judges the SM clock as measured before and after a case.
std::set<Warning> clock_warnings(double before_mhz, double after_mhz, double nominal_mhz);

}  // namespace launchbench

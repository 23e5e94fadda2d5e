// `launchbench capture`: runs the program, and says what came of it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "output/table.hpp"

namespace launchbench::program {

struct CaptureOptions {
  std::vector<std::string> command{};
  std::string kernel{};
  std::uint64_t skip{0};
  std::string most_bytes{"2Gi"};
  double longest_wait_s{0};  ///< 0 for the defaults.
};

/// Gives the program's exit status, or 1 if that is 0 and nothing was captured. Throws UsageError
/// or CannotStart.
int run_and_capture(const CaptureOptions& options, const std::string& out, Console& console);

}  // namespace launchbench::program

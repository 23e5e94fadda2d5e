#include "core/record.hpp"

#include <array>

namespace launchbench {

std::string_view to_string(Outcome outcome) {
  constexpr std::array names{"measured", "skipped", "failed", "crashed", "timeout"};
  return names.at(static_cast<std::size_t>(outcome));
}

std::string_view to_string(StopReason reason) {
  constexpr std::array names{"converged", "fixed_count", "sample_limit", "budget"};
  return names.at(static_cast<std::size_t>(reason));
}

Record unmeasured(Outcome outcome, Timer timer, std::string note) {
  return {.outcome = outcome, .timer = timer, .note = std::move(note)};
}

}  // namespace launchbench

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

void add_measurement(Measurement measurement, Record& record) {
  // These two are judged again, over all repetitions.
  measurement.warnings.erase(Warning::two_peaks);
  measurement.warnings.erase(Warning::not_converged);
  record.timer = measurement.timer;
  record.samples_ns = std::move(measurement.samples_ns);
  record.stop_reason = measurement.stop_reason;
  record.resolution_ns = measurement.resolution_ns;
  record.note = std::move(measurement.note);
  record.warnings.merge(measurement.warnings);
  record.metrics.merge(measurement.metrics);
}

Record unmeasured(Outcome outcome, Timer timer, std::string note) {
  return {.outcome = outcome, .timer = timer, .note = std::move(note)};
}

}  // namespace launchbench

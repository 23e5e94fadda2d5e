#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/warning.hpp"
#include "launchbench/benchmark.hpp"

namespace launchbench {

enum class Outcome : std::uint8_t { measured, skipped, failed, crashed, timeout };

std::string_view to_string(Outcome outcome);
inline bool is_failure(Outcome outcome) {
  return outcome > Outcome::skipped;
}

using Metrics = std::map<std::string, double>;

/// One repetition of one case.
struct Record {
  Outcome outcome{Outcome::measured};
  Timer timer{Timer::host};  ///< The one really used; a warning says when it stood in.
  std::vector<double> samples_ns{};
  StopReason stop_reason{StopReason::converged};
  double resolution_ns{0};
  bool verified{false};
  std::string note{};
  std::set<Warning> warnings{};
  Metrics metrics{};
  double bytes{0};        ///< Per operation; 0 when unknown.
  double peak_gb_s{0};    ///< 0 when the bytes do not move in device memory.
  double nominal_ns{-1};  ///< Negative when the work has no known length.
  std::string answer{};   ///< From a body that was asked for more than a time.
};

/// Puts the measurement into `record`, beside what a benchmark has already noted there.
void add_measurement(Measurement measurement, Record& record);
Record unmeasured(Outcome outcome, Timer timer, std::string note);

}  // namespace launchbench

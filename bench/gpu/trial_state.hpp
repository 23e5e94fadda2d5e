#pragma once

#include <optional>
#include <stdexcept>

#include "core/case.hpp"
#include "core/record.hpp"
#include "launchbench/trial.hpp"

namespace launchbench {

/// The NVTX range around each launch of a profiled case is this, followed by the case's name.
inline constexpr std::string_view launch_range_prefix = "launch ";

struct TrialState {
  const Case& subject;
  const Settings& settings;
  Record record{};
  std::size_t required_samples{0};
  std::uint64_t calls{0};
  std::optional<Range> phase{};

  void enter(const std::string& phase_name) { phase.emplace(phase_name); }
};

/// Ends a case early, with an outcome that leaves the worker fit for the next one.
class CaseEnded : public std::runtime_error {
 public:
  CaseEnded(Outcome ending, const std::string& reason) : runtime_error{reason}, outcome{ending} {}

  Outcome outcome;
};

}  // namespace launchbench

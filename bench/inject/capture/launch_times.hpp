// How long launches take in the program, for `tune` to set its replay beside.
//
// Saving the memory disturbs the caches of the captured launch. So launches like it are timed too,
// shortly before and after it.
#pragma once

#include <mutex>
#include <vector>

#include "inject/gpu_timer.hpp"
#include "inject/launch_call.hpp"

namespace launchbench::inject {

/// Equal for launches of one kernel, in one shape, whose parameters differ only in addresses.
using Likeness = std::uint64_t;
Likeness likeness_of(const LaunchCall& launch);

/// Any thread may use it.
class LaunchTimes {
 public:
  /// Makes the call between two events, and files its time under `key`. True if it succeeded.
  bool time(DriverCall& call, CUstream stream, std::uint64_t key);
  /// Those that have ended by now. It never waits.
  std::vector<double> ns_under(std::uint64_t key);
  /// Makes a call that may end a context, and our events with it.
  void end_context(DriverCall& call);

 private:
  struct Reading {
    std::uint64_t key{0};
    std::optional<double> ns{};
  };

  void note(const timeline::Timing& timing);

  std::mutex mutex_;
  std::vector<Reading> readings_;
  GpuTimer timer_{[this](const timeline::Timing& timing) { note(timing); }};
};

}  // namespace launchbench::inject

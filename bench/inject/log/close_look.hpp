// Now and then, a few steps' calls are recorded with their sites, ranges and addresses.
#pragma once

#include <unordered_set>

#include "inject/log/allowance.hpp"
#include "inject/log/kernel_facts.hpp"
#include "inject/log/known_allocations.hpp"
#include "inject/log/look_length.hpp"
#include "inject/log/python_stack.hpp"
#include "inject/log/request.hpp"

namespace launchbench::inject {

/// Looks grow rarer as the run goes on, and take about 0.25% of its time. Any thread may use it.
class CloseLook {
 public:
  CloseLook(EventLog& log, KernelFacts& kernels, std::int64_t start_ns)
      : log_{log}, kernels_{kernels}, start_ns_{start_ns} {}

  /// For each call.
  bool wants(std::int64_t now_ns) {
    constexpr auto relaxed = std::memory_order_relaxed;
    const std::uint64_t calls = calls_.load(relaxed) + 1;
    calls_.store(calls, relaxed);
    if (is_looking_.load(relaxed)) return true;
    const bool is_due = calls >= due_at_call_.load(relaxed) || now_ns >= due_at_ns_.load(relaxed);
    if (!is_due || allowance_.left_ns(now_ns) <= 0) return false;
    is_looking_ = true;
    return true;
  }
  /// True for a new kernel, whose launch it then wants. Several of those mean a new phase of the
  /// program, which gets a whole look at once.
  bool note_kernel(std::uint64_t family);
  /// After a call that it wanted, which began at `call_ns`. `family` is a key for its kernel.
  void record(const Request& request, std::uint64_t family, std::int64_t call_ns);

 private:
  void read_parameters(const LaunchCall& launch, timeline::Detail& detail);
  timeline::Id site_of(const Request& request);
  timeline::Id operator_of(timeline::Id site, std::uint64_t family);
  void count(const Request& request, std::uint64_t family, std::int64_t now_ns);

  EventLog& log_;
  KernelFacts& kernels_;
  std::int64_t start_ns_;
  KnownAllocations allocations_;
  Allowance<400, 1'000'000> allowance_;
  std::atomic<bool> is_looking_{false};
  std::atomic<std::uint64_t> calls_{0};
  // The next look is due at whichever of these comes first.
  std::atomic<std::uint64_t> due_at_call_{0};
  std::atomic<std::int64_t> due_at_ns_{0};

  std::mutex mutex_;  // For the rest.
  PythonStack python_{PythonStack::Of::own_thread};
  std::unordered_map<std::uint64_t, timeline::Id> python_sites_;
  std::unordered_map<std::uint64_t, timeline::Id> operators_;  // By site and family.
  std::unordered_set<std::uint64_t> families_;
  int new_families_{0};  // Since the last look.
  int looks_at_new_phases_{0};
  LookLength length_;
};

}  // namespace launchbench::inject

// SPDX-License-Identifier: Apache-2.0
// A wait with nearly the latency of spinning and a fraction of its CPU use. This header needs
// nothing else from launchbench: copy it freely.
//
//   launchbench::HybridWait wait;  // one for each place that waits
//   kernel<<<grid, block, 0, stream>>>();
//   cudaError_t status = wait([&] { return cudaStreamSynchronize(stream); });
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <thread>

namespace launchbench {

/// Sleeps for most of the time that recent waits took, then calls a wait that spins (the default
/// of the CUDA runtime). It suits work of steady length. Not for use by two threads at once.
class HybridWait {
 public:
  using Duration = std::chrono::nanoseconds;

  template <class Finish>
  auto operator()(const Finish& finish) {
    const auto start = Clock::now();
    const Duration planned = planned_sleep();
    if (planned > Duration::zero()) std::this_thread::sleep_for(planned);
    const auto awake = Clock::now();
    const auto status = finish();
    observe(awake - start, Clock::now() - awake);
    return status;
  }

  /// How long the next wait will sleep: the shortest recent wait, less a margin for waking late.
  [[nodiscard]] Duration planned_sleep() const {
    const Duration shortest = *std::min_element(recent_.begin(), recent_.end());
    return std::max(Duration::zero(), shortest - shortest / 32 - wake_margin);
  }

  /// Learns from one wait. The call operator does this itself.
  void observe(Duration slept, Duration spun) {
    // Work that was over on waking has an unknown length, so halve the guess until it shows.
    const bool overslept = planned_sleep() > Duration::zero() && spun < already_done;
    const Duration length = overslept ? planned_sleep() / 2 : slept + spun;
    if (waits_ == 0) recent_.fill(length);
    recent_[waits_++ % recent_.size()] = length;
  }

 private:
  using Clock = std::chrono::steady_clock;
  // Linux wakes a sleeper 50 us late by design, and an idle core adds to that.
  static constexpr Duration wake_margin = std::chrono::microseconds{150};
  static constexpr Duration already_done = std::chrono::microseconds{10};

  std::array<Duration, 3> recent_{};
  std::size_t waits_{0};
};

}  // namespace launchbench

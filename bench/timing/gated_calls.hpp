#pragma once

#include <algorithm>
#include <cmath>

#include "timing/runner.hpp"

namespace launchbench {

/// Queues each call behind the gate, until that proves impossible.
class GatedCalls {
 public:
  GatedCalls(GpuContext& gpu, const Estimate& estimate, bool gated,
             double longest_hold_ns = HUGE_VAL)
      : gpu_{gpu},
        gated_{gated},
        timeout_ns_{std::min(min_timeout_ns + 2 * estimate.enqueue_ns, longest_hold_ns)} {}

  /// Leaves the device idle. False when the gate timed out, since a reading then includes the
  /// host's delay.
  template <class Enqueue>
  bool run(const Enqueue& enqueue) {
    const bool use_gate = gated_ && !gave_up();
    if (use_gate) {
      gpu_.gate().hold(gpu_.stream(), timeout_ns_, enqueue);
    } else {
      enqueue();
    }
    finish_device();
    if (!use_gate) return true;
    timeouts_ = gpu_.gate().timed_out() ? timeouts_ + 1 : 0;
    return timeouts_ == 0;
  }

  /// Readings from before this became true must not be mixed with later ones.
  [[nodiscard]] bool gave_up() const { return timeouts_ >= timeouts_before_ungating; }

 private:
  static constexpr double min_timeout_ns = 20e6;
  // Once may be the host losing its time slice; twice running is the call itself.
  static constexpr int timeouts_before_ungating = 2;

  GpuContext& gpu_;
  bool gated_;
  double timeout_ns_;
  int timeouts_{0};
};

/// A pair of events around such calls.
class GatedEvents {
 public:
  GatedEvents(GpuContext& gpu, const Estimate& estimate, bool gated,
              double longest_hold_ns = HUGE_VAL)
      : stream_{gpu.stream()}, calls_{gpu, estimate, gated, longest_hold_ns} {}

  /// Nothing when the gate timed out.
  template <class Enqueue>
  std::optional<double> time(const Enqueue& enqueue) {
    const bool is_valid = calls_.run([&] {
      LB_CHECK(cudaEventRecord(start_, stream_));
      enqueue();
      LB_CHECK(cudaEventRecord(stop_, stream_));
    });
    return is_valid ? std::optional{elapsed_ns(start_, stop_)} : std::nullopt;
  }
  [[nodiscard]] bool gave_up() const { return calls_.gave_up(); }

 private:
  cudaStream_t stream_;
  GatedCalls calls_;
  Event start_{make_event()};
  Event stop_{make_event()};
};

}  // namespace launchbench

#include "timing/runner.hpp"

#include <algorithm>

namespace launchbench {
namespace {

// The first call loads the kernel, so only the later ones say what a call costs.
constexpr int min_warm_up_calls = 3;
constexpr int max_warm_up_calls = 50;
constexpr double min_warm_up_s = 0.001;
constexpr double long_call_s = 0.02;
// Waiting for an idle device takes about a microsecond, and longer just after a large graph.
constexpr double stray_work_ns = 20'000;

// Noise only lengthens a time. Work is stray only if it was so in every call.
Estimate quicker_of(const Estimate& a, const Estimate& b) {
  return {.enqueue_ns = std::min(a.enqueue_ns, b.enqueue_ns),
          .round_trip_ns = std::min(a.round_trip_ns, b.round_trip_ns),
          .sample_ns = std::min(a.sample_ns, b.sample_ns),
          .stray_work = a.stray_work && b.stray_work};
}

}  // namespace

void Runner::prepare() {
  if (!prepares()) return;
  if (work_.prepare) work_.prepare(stream());
  if (work_.cold_cache) gpu_.flush_cache();
  finish_device();
}

Estimate Runner::time_one_call() {
  const auto begun = Clock::now();
  prepare();
  const auto prepared = Clock::now();
  launch();
  const auto enqueued = Clock::now();
  check(cudaGetLastError(), "the launch");
  wait();
  const auto waited = Clock::now();
  finish_device();
  const auto idle = Clock::now();

  // A wait of the user's own need not wait for everything.
  const double longest_innocent_ns = std::max(stray_work_ns, ns_between(prepared, waited));
  return {.enqueue_ns = ns_between(prepared, enqueued),
          .round_trip_ns = ns_between(prepared, idle),
          .sample_ns = ns_between(begun, idle),
          .stray_work = !work_.wait && ns_between(waited, idle) > longest_innocent_ns};
}

Estimate Runner::warm_up() {
  Estimate quickest = time_one_call();
  const auto loaded = Clock::now();
  for (int call = 2; call <= max_warm_up_calls; ++call) {
    quickest = quicker_of(quickest, time_one_call());
    const double warm_s = seconds_since(loaded);
    const bool warm_enough = call >= min_warm_up_calls && warm_s > min_warm_up_s;
    if (warm_enough || warm_s > long_call_s) break;
  }
  return quickest;
}

}  // namespace launchbench

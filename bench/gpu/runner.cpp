#include "gpu/runner.hpp"

#include <algorithm>
#include <limits>

namespace launchbench {
namespace {

// The first call loads the kernel, so only the later ones say what a call costs.
constexpr int min_warm_up_calls = 3;
constexpr int max_warm_up_calls = 50;
constexpr double min_warm_up_s = 0.001;
constexpr double long_call_s = 0.02;
// Waiting for an idle device takes about a microsecond, and longer just after a large graph.
constexpr double stray_work_ns = 20'000;

}  // namespace

void Runner::prepare() {
  if (!prepares()) return;
  if (work_.prepare) work_.prepare(stream());
  if (work_.cold_cache) gpu_.flush_cache();
  finish_device();
}

Estimate Runner::warm_up() {
  constexpr double unknown = std::numeric_limits<double>::max();
  Estimate quickest{unknown, unknown, unknown, !work_.wait};
  Clock::time_point loaded;
  for (int call = 1; call <= max_warm_up_calls; ++call) {
    const auto begun = Clock::now();
    prepare();
    const auto start = Clock::now();
    launch();
    const auto enqueued = Clock::now();
    check(cudaGetLastError(), "the launch");
    wait();
    const auto waited = Clock::now();
    finish_device();
    quickest = {std::min(quickest.enqueue_ns, ns_between(start, enqueued)),
                std::min(quickest.round_trip_ns, ns_since(start)),
                std::min(quickest.sample_ns, ns_since(begun)),
                quickest.stray_work &&
                    ns_since(waited) > std::max(stray_work_ns, ns_between(start, waited))};
    if (call == 1) loaded = Clock::now();
    const double warm_s = seconds_since(loaded);
    if (warm_s > long_call_s || (call >= min_warm_up_calls && warm_s > min_warm_up_s)) break;
  }
  return quickest;
}

}  // namespace launchbench

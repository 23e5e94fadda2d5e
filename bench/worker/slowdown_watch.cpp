#include "worker/slowdown_watch.hpp"

#include <algorithm>

#include "kernels/spin.hpp"

namespace launchbench {
namespace {

constexpr int chain_length = 100;
// Noise only lengthens a reading, so one quick reading among these clears the context.
constexpr int readings = 5;
// Half of the smallest slowdown seen, which is the H100's.
constexpr double slowed_factor = 1.11;

void launch_chain(cudaStream_t stream) {
  for (int i = 0; i < chain_length; ++i) kernels::spin(0, nullptr, stream);
}

}  // namespace

SlowdownWatch::SlowdownWatch(cudaStream_t stream)
    : stream_{stream}, chain_{instantiate(capture(stream, launch_chain))}, best_ns_{read_ns()} {
  for (int i = 1; i < readings; ++i) best_ns_ = std::min(best_ns_, read_ns());
}

bool SlowdownWatch::has_slowed() {
  for (int i = 0; i < readings; ++i) {
    const double now_ns = read_ns();
    best_ns_ = std::min(best_ns_, now_ns);
    if (now_ns <= slowed_factor * best_ns_) return false;
  }
  return true;
}

double SlowdownWatch::read_ns() {
  LB_CHECK(cudaEventRecord(start_, stream_));
  LB_CHECK(cudaGraphLaunch(chain_, stream_));
  LB_CHECK(cudaEventRecord(stop_, stream_));
  return elapsed_ns(start_, stop_);
}

}  // namespace launchbench

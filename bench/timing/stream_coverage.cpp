#include "timing/stream_coverage.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "timing/recorded_calls.hpp"

namespace launchbench {
namespace {

// The host may be too late for the gate once.
constexpr int calls = 3;
// Work that the gate does not hold starts in this time, and so gives itself away.
constexpr std::chrono::microseconds head_start{200};

}  // namespace

bool stream_covers(const Work& work, GpuContext& gpu, cupti::Recorder& recorder) {
  Work lingering = work;
  lingering.launch = [&](cudaStream_t stream) {
    work.launch(stream);
    std::this_thread::sleep_for(head_start);
  };
  Runner runner{lingering, gpu};
  GatedEvents events{gpu, Estimate{}, true};

  finish_device();
  recorder.end_batch();
  RecordedCalls recorded{runner, recorder, false};
  for (int call = 0; call < calls && !events.gave_up(); ++call) recorded.add_between(events);

  std::vector<RecordedCall> held = recorded.finish().calls;
  std::erase_if(held, [](const RecordedCall& call) { return !call.window; });
  const auto is_covered = [](const RecordedCall& call) {
    return call.window && cupti::lie_within(*call.window, call.spans);
  };
  return !held.empty() && std::ranges::all_of(held, is_covered);
}

}  // namespace launchbench

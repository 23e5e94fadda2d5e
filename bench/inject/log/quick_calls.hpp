// Between two launches, a framework evicts our code and data from the nearest caches. So a call
// costs by the lines of memory that it touches, and the system's clock alone has a dozen. While
// nothing is to be timed or looked at, a familiar call takes this way, which touches few.
#pragma once

#include "inject/log/familiar_calls.hpp"

namespace launchbench::inject {

/// Each thread has its own.
struct alignas(64) QuickCalls {
  /// After a call: those of the next millisecond may take the quick way.
  void offer(DriverCall& call);

  CallQueue* queue{nullptr};
  std::uint64_t seed{0};  ///< Of its fingerprints. It stands for the thread's CUDA context.
  timeline::CallContext context{};
  timeline::ThreadId thread{0};

  // The processor's counter and the clock at one moment, and how the two have run before it.
  float ns_in_a_tick{0};
  std::uint64_t offered_at_ticks{0};
  std::int64_t offered_at_ns{0};
  std::uint64_t compared_at_ticks{0};
  std::int64_t compared_at_ns{0};

  FamiliarCalls familiar{};
};

}  // namespace launchbench::inject

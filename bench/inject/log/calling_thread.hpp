// What the recorder keeps for each of the program's threads.
#pragma once

#include "inject/log/quick_calls.hpp"
#include "inject/log/timing_schedule.hpp"

namespace launchbench::inject {

inline std::uint64_t word_of(const void* handle) {
  return std::bit_cast<std::uint64_t>(handle);
}

/// A thread's own memory of what it has looked up lately, which takes no lock.
template <class Value, std::size_t Size>
class Recent {
 public:
  template <class LookUp>
  Value get(std::uint64_t key, const LookUp& look_up) {
    auto& [known_key, value] = slots_[key % Size];
    if (known_key != key) value = look_up();
    known_key = key;
    return value;
  }

 private:
  std::array<std::pair<std::uint64_t, Value>, Size> slots_{};
};

/// Where a call's stream is.
struct StreamPlace {
  CUcontext context{nullptr};
  timeline::Id stream{0};
  bool is_of_this_context{false};
};

/// It has no destructor, since a static destructor may call CUDA after those of its thread have
/// run.
struct CallingThread {
  timeline::ThreadId id{0};
  CUcontext cuda_context{nullptr};             // Null where it may have changed.
  std::optional<TimingSchedule::Pick> pick{};  // For the call that it is in, once it has asked.
  int calls_since_a_timing{0};
  bool has_a_new_kernel{false};  // In this call.
  std::int64_t follow_again_at_ns{0};
  std::int64_t observer_ns{0};  // Since its last call.
  bool took_time{false};        // Over this call, more than the usual few nanoseconds.

  const void* polled{nullptr};
  std::uint32_t failed_polls{0};
  std::int64_t first_poll_ns{0};
  std::int64_t last_poll_ns{0};

  Recent<StreamPlace, 64> places{};
  Recent<timeline::Id, 256> operations{};
  QuickCalls quick{};

  /// A null stands for the default stream. Places of an earlier `generation` are looked up again.
  StreamPlace place_of(CUstream stream, std::uint64_t generation, EventLog& log);
  std::uint32_t take_observer_ns() {
    return static_cast<std::uint32_t>(
        std::min<std::int64_t>(std::exchange(observer_ns, 0), UINT32_MAX));
  }
};

CallingThread& calling_thread();

}  // namespace launchbench::inject

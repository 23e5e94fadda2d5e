// Times one call's GPU work between two events, with no profiler.
//
// On an idle GPU the first event would pass at once, and the reading would include the host's time
// in the call. So the stream waits at a gate, a word of host memory, until both events are queued.
#pragma once

#include <cuda.h>

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <mutex>

#include "timeline/timeline.hpp"

namespace launchbench::inject {

/// Nothing until both events have passed, or if either is gone.
std::optional<std::int64_t> ns_between_events(CUevent start, CUevent stop);

/// Any thread may use it.
class GpuTimer {
 public:
  struct Bracket {
    CUcontext context{nullptr};
    CUstream stream{nullptr};
    CUevent start{nullptr};
    CUevent stop{nullptr};
    bool is_gated{false};
  };

  using OnReading = std::function<void(const timeline::Timing&)>;

  explicit GpuTimer(OnReading on_reading);

  /// Before the call. `context` is the current one. Nothing if it cannot be timed now.
  std::optional<Bracket> begin(CUcontext context, CUstream stream, bool wants_gate);
  /// After the call, which began at `call_ns`. That is nothing if it failed. True if the call
  /// waited at its gate until another thread opened that.
  bool end(const Bracket& bracket, std::optional<std::int64_t> call_ns);
  /// Hands on the readings that are ready. It never waits.
  void collect();
  [[nodiscard]] bool has_readings_due() const { return readings_due_ > 0; }
  /// Enough to collect them although the program has not waited.
  [[nodiscard]] bool has_many_readings_due() const { return readings_due_ >= 64; }

  /// A call may wait for the GPU, and so for the gate. Another thread calls this every millisecond
  /// or so, to open a gate that has been shut for too long. It takes no lock.
  void open_overdue_gate(std::int64_t now_ns);

  /// Keeps our events from being used while `end_context` runs. That gives a test for the contexts
  /// that it has destroyed, and those are forgotten.
  template <class EndContext>
  void while_paused(const EndContext& end_context) {
    const std::scoped_lock lock{mutex_};
    const auto is_gone = end_context();
    std::erase_if(contexts_,
                  [&](const auto& each) { return is_gone(each.first, each.second.device); });
    take_ended();
    readings_due_ -= std::erase_if(
        readings_, [&](const Reading& each) { return !contexts_.contains(each.bracket.context); });
  }

 private:
  struct Gate {
    std::uint32_t* word{nullptr};  ///< Null where the GPU cannot see host memory.
    CUdeviceptr on_device{0};
  };
  struct Context {
    CUdevice device{0};
    Gate gate{};
    std::vector<CUevent> spare_events{};
  };
  struct Reading {
    Bracket bracket;
    timeline::Timing timing;  ///< Its call is 0 if that failed.
  };

  Context& context_for(CUcontext handle);
  bool shut_gate(const Gate& gate, CUstream stream);
  bool open_gate();
  void take_ended();
  void recycle(const Bracket& bracket);

  OnReading on_reading_;
  std::atomic<bool> can_gate_;
  // One rank's thread may wait in the driver for work that another has yet to launch. So a thread
  // that launches only tries for this lock, and `ended_` has one that is never held over a call.
  std::mutex mutex_;
  std::map<CUcontext, Context> contexts_;
  std::deque<Reading> readings_;
  std::mutex ended_mutex_;
  std::vector<Reading> ended_;
  std::atomic<std::size_t> readings_due_{0};

  // One gate is shut at a time.
  std::atomic<bool> is_gate_taken_{false};
  std::atomic<std::uint32_t*> shut_gate_{nullptr};
  std::atomic<std::int64_t> shut_at_ns_{0};
};

}  // namespace launchbench::inject

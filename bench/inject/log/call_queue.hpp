#pragma once

#include <array>
#include <atomic>
#include <utility>
#include <vector>

#include "timeline/timeline.hpp"

namespace launchbench::inject {

/// Takes calls from any thread to one reader. A launch takes 3 µs, so a lock or an allocation for
/// each would show in the program's time.
class CallQueue {
 public:
  /// A call for which there is no room is lost, and counted.
  void push(const timeline::Call& call) {
    std::uint64_t number = pushed_.load(std::memory_order_relaxed);
    do {
      if (number - taken_.load(std::memory_order_acquire) >= slots_.size()) {
        ++lost_;
        return;
      }
    } while (!pushed_.compare_exchange_weak(number, number + 1, std::memory_order_relaxed));
    Slot& slot = slots_[number % slots_.size()];
    slot.call = call;
    slot.filled_by.store(number + 1, std::memory_order_release);
    // The reader's core had that memory last.
    __builtin_prefetch(&slots_[(number + 4) % slots_.size()], 1);
  }

  std::vector<timeline::Call> take() {
    std::vector<timeline::Call> calls;
    std::uint64_t number = taken_.load(std::memory_order_relaxed);
    for (;; ++number) {
      const Slot& slot = slots_[number % slots_.size()];
      if (slot.filled_by.load(std::memory_order_acquire) != number + 1) break;
      calls.push_back(slot.call);
    }
    taken_.store(number, std::memory_order_release);
    return calls;
  }

  std::uint64_t take_lost() { return lost_.exchange(0); }

 private:
  struct alignas(64) Slot {
    timeline::Call call{};
    std::atomic<std::uint64_t> filled_by{0};
  };

  alignas(64) std::atomic<std::uint64_t> pushed_{0};
  std::atomic<std::uint64_t> taken_{0};
  std::atomic<std::uint64_t> lost_{0};
  // A fifth of a second of the quickest launches.
  std::array<Slot, 1U << 16U> slots_{};
};

}  // namespace launchbench::inject

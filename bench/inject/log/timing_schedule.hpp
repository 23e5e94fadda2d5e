// Picks the calls whose GPU work is timed, so that timing takes about 0.4% of the program's time.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "inject/log/allowance.hpp"

namespace launchbench::inject {

/// Each place in the program's step is timed twice as soon as that can be afforded. After that the
/// places take turns, in rounds, so that a kernel which grows is seen to grow. Any thread may use
/// it; a race only times one call more or less.
class TimingSchedule {
 public:
  enum class Pick : std::uint8_t {
    no,
    yes,
    /// The call may wait for the GPU: it is the first, which loads code, or it has done so before.
    without_a_gate,
  };

  /// `place` is a key from CallContext, and `family` one for the kernel or the kind of copy.
  Pick pick(std::uint64_t place, std::uint64_t family, std::int64_t now_ns);
  /// Whether `pick` need not be asked, for a family that it has timed.
  [[nodiscard]] bool rests(std::uint64_t place, std::int64_t now_ns) const {
    const Turn turn = places_[place % places_.size()].load(std::memory_order_relaxed);
    return now_ns < rests_until_ns_[turn.timings].load(std::memory_order_relaxed);
  }
  [[nodiscard]] bool has_timed(std::uint64_t family) const {
    return uses_of_family_[family % uses_of_family_.size()] >= 2;
  }
  /// A call of that family did not return until its gate was opened for it.
  void note_that_it_waited(std::uint64_t family);
  void charge(std::int64_t ns, std::int64_t now_ns) { allowance_.spend(ns, now_ns); }

 private:
  struct Turn {
    std::uint16_t round{0};
    std::uint16_t timings{0};
  };

  void start_a_round_if_due(std::int64_t now_ns);

  // For the places that were timed never, once and twice.
  std::array<std::atomic<std::int64_t>, 3> rests_until_ns_{};
  Allowance<250, 1'000'000> allowance_;
  // Keys that collide share their turn.
  std::array<std::atomic<Turn>, 1U << 15U> places_{};
  // 0, 1 or 2 for the times that it was timed, and one more for each time that it waited.
  std::array<std::atomic<std::uint8_t>, 1U << 16U> uses_of_family_{};
  std::atomic<std::uint16_t> round_{0};
  std::atomic<std::uint32_t> timed_in_round_{0};
  std::atomic<std::uint32_t> calls_since_one_was_due_{0};
};

}  // namespace launchbench::inject

// Where a thread launches back to back, even reading the clock and logging each call would slow it
// by 3%. So most such calls are only listed, and the next reading of the clock times them together.
#pragma once

#include <algorithm>
#include <utility>

#include "inject/log/familiar_calls.hpp"

namespace launchbench::inject {

/// Each thread has its own.
class UnclockedCalls {
 public:
  [[nodiscard]] bool has_room() const { return count_ < room_; }
  /// The call must stay where it is until `log_all`.
  void add(const FamiliarCall& call) { calls_[count_++] = &call; }

  /// Before any call that is not added. The listed ones share the time since the last reading, by
  /// how long each takes as a rule. What is far beyond that is a pause, and is left after them.
  void log_all(std::int64_t now_ns, timeline::ThreadId thread, EventLog& log) {
    room_ = 0;
    if (count_ == 0) return;
    const auto listed = std::span{calls_}.first(std::exchange(count_, 0));
    since_a_wait_ += static_cast<int>(listed.size());
    std::int64_t usual_ns = 1;
    for (const FamiliarCall* call : listed) usual_ns += call->usual_ns;
    const std::int64_t span_ns = now_ns - clocked_until_ns_;
    const bool has_a_pause = span_ns > 2 * usual_ns + longest_gap_ns;
    const double stretch =
        has_a_pause ? 1 : static_cast<double>(span_ns) / static_cast<double>(usual_ns);
    for (const FamiliarCall* call : listed) {
      const std::int64_t start_ns = clocked_until_ns_;
      clocked_until_ns_ += static_cast<std::int64_t>(stretch * call->usual_ns);
      log.add({start_ns, clocked_until_ns_, call->operation, call->stream, call->event, thread});
    }
  }

  /// After a call that was clocked. The next ones go unclocked only once a whole step, or very many
  /// calls, have come back to back. So a program's own work between its launches is not missed.
  void follow(const timeline::Call& call, bool is_a_wait, bool may_skip) {
    const bool is_after_a_gap =
        call.start_ns - clocked_until_ns_ > longest_gap_ns + call.observer_ns;
    const bool is_slow = !is_a_wait && call.end_ns - call.start_ns > longest_call_ns;
    const bool breaks_the_row = is_slow || (is_after_a_gap && !follows_a_wait_);
    since_a_wait_ = breaks_the_row ? 0 : std::min(since_a_wait_ + 1, shortest_row);
    const bool ends_a_step = is_a_wait && std::exchange(since_a_wait_, 0) > shortest_step;
    const int counts_for = ends_a_step ? shortest_row / 2 : is_a_wait ? 0 : 1;
    back_to_back_ = breaks_the_row ? 0 : std::min(back_to_back_ + counts_for, shortest_row);
    clocked_until_ns_ = call.end_ns;
    follows_a_wait_ = is_a_wait;
    if (may_skip && !is_a_wait && back_to_back_ == shortest_row) room_ = most_calls;
  }

  /// Now and then, since the program may have gone on to another loop.
  void look_again() { back_to_back_ = 0; }

 private:
  static constexpr std::uint8_t most_calls = 15;
  static constexpr int shortest_row = 512;
  static constexpr int shortest_step = 3;
  static constexpr std::int64_t longest_gap_ns = 2000;
  static constexpr std::int64_t longest_call_ns = 15'000;

  std::uint8_t count_{0};
  std::uint8_t room_{0};
  bool follows_a_wait_{false};
  int back_to_back_{0};
  int since_a_wait_{0};
  std::int64_t clocked_until_ns_{0};
  std::array<const FamiliarCall*, most_calls> calls_{};
};

}  // namespace launchbench::inject

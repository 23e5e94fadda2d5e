#include "inject/log/timing_schedule.hpp"

namespace launchbench::inject {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

// How far into debt we go for a kernel that was never timed, and for a place's first two times.
constexpr std::int64_t debt_for_a_kernel_ns = 12'000'000;
constexpr std::array<std::int64_t, 2> debt_for_a_place_ns{8'000'000, 4'000'000};
constexpr std::int64_t saved_for_a_round_ns = 300'000;
constexpr std::uint32_t shortest_round = 32;
// Once can be a thread that lost its core.
constexpr std::uint8_t uses_of_one_that_waits = 4;

}  // namespace

// A round is over when a step's worth of calls has passed and none of them was due.
void TimingSchedule::start_a_round_if_due(std::int64_t now_ns) {
  const std::uint32_t quiet = calls_since_one_was_due_.load(relaxed) + 1;
  calls_since_one_was_due_.store(quiet, relaxed);
  if (quiet < std::max(shortest_round, timed_in_round_.load(relaxed))) return;
  rests_until_ns_.back() = allowance_.time_with(saved_for_a_round_ns);
  if (now_ns < rests_until_ns_.back()) return;
  ++round_;
  timed_in_round_ = 0;
  calls_since_one_was_due_ = 0;
}

TimingSchedule::Pick TimingSchedule::pick(std::uint64_t place, std::uint64_t family,
                                          std::int64_t now_ns) {
  std::atomic<Turn>& slot = places_[place % places_.size()];
  std::atomic<std::uint8_t>& uses = uses_of_family_[family % uses_of_family_.size()];
  const Turn turn = slot.load(relaxed);
  const std::int64_t left_ns = allowance_.left_ns(now_ns);
  if (uses.load(relaxed) == 0) {
    uses = 1;
    return left_ns > -debt_for_a_kernel_ns ? Pick::without_a_gate : Pick::no;
  }
  const bool is_new = turn.timings < debt_for_a_place_ns.size();
  const bool is_due = is_new || turn.round != round_.load(relaxed);
  if (!is_due && !allowance_.is_full(now_ns)) {
    start_a_round_if_due(now_ns);
    return Pick::no;
  }
  calls_since_one_was_due_.store(0, relaxed);
  std::int64_t most_debt_ns = is_new ? debt_for_a_place_ns[turn.timings] : 0;
  if (uses.load(relaxed) == 1) most_debt_ns = debt_for_a_kernel_ns;
  if (left_ns <= -most_debt_ns) {
    rests_until_ns_[turn.timings] = allowance_.time_with(saved_for_a_round_ns - most_debt_ns);
    return Pick::no;
  }
  if (uses.load(relaxed) == 1) uses = 2;
  slot = {round_, static_cast<std::uint16_t>(turn.timings + (is_new ? 1 : 0))};
  ++timed_in_round_;
  return uses.load(relaxed) < uses_of_one_that_waits ? Pick::yes : Pick::without_a_gate;
}

void TimingSchedule::note_that_it_waited(std::uint64_t family) {
  std::atomic<std::uint8_t>& uses = uses_of_family_[family % uses_of_family_.size()];
  if (uses < uses_of_one_that_waits) ++uses;
}

}  // namespace launchbench::inject

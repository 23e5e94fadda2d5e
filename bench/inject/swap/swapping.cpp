#include "inject/swap/swapping.hpp"

#include "inject/driver.hpp"
#include "inject/swap/checking.hpp"

namespace launchbench::inject {
namespace {

struct CheckBudget {
  int first_checks;
  double share_of_the_run;
};
constexpr CheckBudget budget_in_a_trial{4, 0.4};
// With --keep, the user is after the program's speed.
constexpr CheckBudget budget_when_kept{1, 0.005};

}  // namespace

Swapping::Swapping(const swap_format::SwapOrders& orders, swap_format::SwapReport& report,
                   Alone alone)
    : orders_{orders}, report_{report}, alone_{std::move(alone)}, start_ns_{monotonic_ns()} {
  double replacements = 0;
  for (const auto& swap : orders.swaps)
    replacements += static_cast<double>(swap.replacements.size());
  const auto [first_checks, share] = orders.keeps ? budget_when_kept : budget_in_a_trial;
  std::uint64_t seed = orders.seed;
  for (const swap_format::Swap& swap : orders.swaps) {
    auto& own = schedules_.emplace_back();
    while (own.size() < swap.replacements.size())
      own.emplace_back(first_checks, share / replacements, ++seed);
  }
}

LoadedReplacement& Swapping::loaded(const Match& match, int index) {
  const auto& replacement = orders_.swaps[match.swap].replacements.begin()[index];
  return match.kernel.replacements
      .try_emplace({match.swap, index}, replacement, match.kernel.function)
      .first->second;
}

// Nothing runs in the program's place before it has been checked there.
bool Swapping::awaits_its_first_check(std::size_t swap, int index) const {
  return index != swap_format::as_it_is && !schedules_[swap].begin()[index].has_begun();
}

void Swapping::run(const Match& match, int index) {
  if (index == swap_format::as_it_is || awaits_its_first_check(match.swap, index)) {
    match.call.answer(launch_as_it_is(match.launch, match.kernel.function));
    return;
  }
  loaded(match, index).launch(match.launch);
  match.call.answer(CUDA_SUCCESS);
  ++report_.counts[match.swap].swapped;
}

std::optional<int> Swapping::due_for_a_check(std::size_t swap) const {
  const std::vector<CheckSchedule>& own = schedules_[swap];
  const auto due = std::ranges::find_if(own, [&](const CheckSchedule& each) {
    return each.is_due(report_.counts[swap].matched, monotonic_ns());
  });
  return due != own.end() ? std::optional{static_cast<int>(due - own.begin())} : std::nullopt;
}

bool Swapping::check_if_due(const Match& match) {
  const std::optional<int> index = due_for_a_check(match.swap);
  return index && check(match, *index);
}

bool Swapping::check(const Match& match, int index) {
  const swap_format::Swap& swap = orders_.swaps[match.swap];
  swap_format::Counts& counts = report_.counts[match.swap];
  const std::int64_t start_ns = monotonic_ns();
  std::string difference;
  const bool was_alone = alone_([&] {
    difference = check_replacement(match.call, match.launch, match.kernel.places, swap,
                                   loaded(match, index), spare_buffers_);
  });
  if (!was_alone) return false;
  ++counts.checked;
  schedules_[match.swap].begin()[index].note_check(counts.matched, start_ns, monotonic_ns());
  if (!difference.empty()) {
    report_.mismatch = "with " + swap.replacements.begin()[index].label + ", at matching launch " +
                       std::to_string(counts.matched) + ", " + difference;
  }
  return true;
}

// A node keeps one kernel for good, and cannot be checked or have its variables copied.
void Swapping::in_a_graph(const Match& match) {
  const bool can_swap = orders_.keeps && match.kernel.replacements.contains({match.swap, 0}) &&
                        !orders_.swaps[match.swap].replacements.front().has_copies_of_variables() &&
                        !awaits_its_first_check(match.swap, 0);
  if (can_swap) {
    loaded(match, 0).launch(match.launch);
    match.call.answer(CUDA_SUCCESS);
    ++report_.counts[match.swap].in_graphs;
  } else {
    ++report_.counts[match.swap].passed["went into a graph"];
  }
}

void Swapping::find_the_step(const Match& match, const Progress& progress) {
  const Progress before = std::exchange(before_, progress);
  const auto guess = step_length_.launches();
  step_length_.add({progress.calls - before.calls, progress.waits - before.waits, match.swap},
                   monotonic_ns());
  const auto length = step_length_.launches();
  if (length == guess) return;
  // The blocks so far held parts of steps.
  rounds_.reset();
  report_.blocks.clear();
  is_settled_ = false;
  if (!length) return;
  report_.has_steps = *length > 0;
  report_.calls_in_a_step = step_length_.calls_in(*length);
  for (std::size_t swap = 0; swap < report_.counts.size(); ++swap)
    report_.counts[swap].in_a_step = step_length_.launches_of(swap, *length);
  rounds_.emplace(orders_.sides.size(), std::max<std::size_t>(*length, 1), orders_.seed, start_ns_);
}

bool Swapping::take_a_turn(const Match& match, Rounds& rounds, const Progress& progress) {
  bool wants_a_check = false;
  for (std::size_t swap = 0; rounds.is_between_blocks() && swap < schedules_.size(); ++swap)
    wants_a_check |= report_.counts[swap].matched > 0 && due_for_a_check(swap).has_value();
  const Rounds::Turn turn = rounds.next(match.launch.stream, wants_a_check, progress.waited_ns);
  if (turn.is_between_rounds) {
    rounds.add_new_blocks_to(report_.blocks);
    is_settled_ = rounds.is_settled();
  }
  const int index = orders_.sides[turn.side][match.swap];
  if (awaits_its_first_check(match.swap, index)) {
    check(match, index);
    rounds.begin_the_block_again();
  } else if (!turn.may_check || !check_if_due(match)) {
    run(match, index);
  }
  return turn.is_between_rounds;
}

bool Swapping::on_match(DriverCall& call, const LaunchCall& launch, std::size_t swap,
                        MatchingKernel& kernel, const Progress& progress) {
  const Match match{call, launch, swap, kernel};
  if (progress.builds_a_graph) {
    // A wait of ours would spoil that graph, on whichever stream it is built.
    if (is_being_captured(launch.stream)) in_a_graph(match);
    return false;
  }
  ++report_.counts[swap].matched;
  if (!orders_.keeps && !step_length_.is_sure()) find_the_step(match, progress);
  if (rounds_ && !is_settled_) return take_a_turn(match, *rounds_, progress);
  const bool was_checked = check_if_due(match);
  if (orders_.keeps && !was_checked) run(match, 0);
  return was_checked;
}

}  // namespace launchbench::inject

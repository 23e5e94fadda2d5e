// Decides whether what repeats so far is the program's step.
#pragma once

#include "record/repetition.hpp"

namespace launchbench::record {

struct FoundStep {
  Pattern pattern;
  ThreadId thread{any_thread};
  std::vector<SeenCall> calls{};  ///< Those of that thread.
  std::size_t first{0};           ///< The one from which it has repeated.

  [[nodiscard]] SeenCalls steady_calls() const { return SeenCalls{calls}.subspan(first); }
};

/// Threads that take turns, as PyTorch's forward and backward passes do, have one step together.
/// Failing that, the busiest thread may have its own. With `is_last_chance`, any repetition does.
std::optional<FoundStep> find_step(SeenCalls calls, bool steps_are_ranges, bool is_last_chance);

std::vector<SeenCall> calls_on(ThreadId thread, SeenCalls calls);

}  // namespace launchbench::record

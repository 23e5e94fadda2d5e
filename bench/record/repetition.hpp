// Finds the step in a sequence of calls.
#pragma once

#include <optional>

#include "record/probe.hpp"

namespace launchbench::record {

using Pattern = std::vector<std::uint64_t>;

struct Repetition {
  Pattern pattern{};
  std::size_t first{0};  ///< The call from which it has repeated.
};

/// The step that repeats exactly over the longest end of `calls`. It ends with a wait, if it has
/// one.
std::optional<Repetition> repetition_at_end(SeenCalls calls);
/// The commonest sequence from one range to the next.
std::optional<Repetition> repetition_of_ranges(SeenCalls calls);

/// The stretches of `calls` that are this step, without overlap.
std::vector<SeenCalls> steps_in(SeenCalls calls, const Pattern& pattern);
/// Whether one is the other from another starting point.
bool is_same_cycle(const Pattern& one, const Pattern& other);

}  // namespace launchbench::record

#include "record/repetition.hpp"

#include <algorithm>
#include <functional>

namespace launchbench::record {
namespace {

constexpr std::size_t least_repeats = 5;

Pattern symbols_of(SeenCalls calls) {
  Pattern symbols(calls.size());
  std::ranges::transform(calls, symbols.begin(), &SeenCall::symbol);
  return symbols;
}

// For each shift, how far the sequence matches itself: the Z algorithm.
std::vector<std::size_t> self_matches(const Pattern& symbols) {
  std::vector<std::size_t> lengths(symbols.size());
  std::size_t left = 0;
  std::size_t right = 0;
  for (std::size_t shift = 1; shift < symbols.size(); ++shift) {
    std::size_t length = shift < right ? std::min(right - shift, lengths[shift - left]) : 0;
    while (shift + length < symbols.size() && symbols[length] == symbols[shift + length]) ++length;
    lengths[shift] = length;
    if (shift + length > right) {
      left = shift;
      right = shift + length;
    }
  }
  return lengths;
}

// A step is taken to end with its longest wait. `calls` is one period.
std::size_t start_of_step(SeenCalls calls) {
  const auto time_waiting = [](const SeenCall& call) {
    return call.kind == CallKind::wait ? 1 + call.end_ns - call.start_ns : 0;
  };
  const auto longest = std::ranges::max_element(calls, {}, time_waiting);
  return static_cast<std::size_t>(longest - calls.begin() + 1) % calls.size();
}

bool has_work(SeenCalls calls) {
  return std::ranges::any_of(calls, queues_work, &SeenCall::kind);
}

}  // namespace

std::optional<Repetition> repetition_at_end(SeenCalls calls) {
  Pattern reversed = symbols_of(calls);
  std::ranges::reverse(reversed);
  const auto matches = self_matches(reversed);
  std::size_t period = 0;
  std::size_t covered = 0;
  for (std::size_t shift = 1; shift < std::min(calls.size(), most_calls_in_a_step + 1); ++shift) {
    const std::size_t length = shift + matches[shift];
    if (length >= least_repeats * shift && length > covered) {
      period = shift;
      covered = length;
    }
  }
  const SeenCalls last = calls.last(period);
  if (!has_work(last)) return std::nullopt;
  Pattern pattern = symbols_of(last);
  std::ranges::rotate(pattern, pattern.begin() + static_cast<std::ptrdiff_t>(start_of_step(last)));
  return Repetition{std::move(pattern), calls.size() - covered};
}

std::optional<Repetition> repetition_of_ranges(SeenCalls calls) {
  std::map<Pattern, std::vector<std::size_t>> starts;
  std::optional<std::size_t> open;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    if (calls[i].kind != CallKind::range) continue;
    const SeenCalls step = calls.subspan(open.value_or(i), i - open.value_or(i));
    if (has_work(step) && step.size() <= most_calls_in_a_step)
      starts[symbols_of(step)].push_back(i - step.size());
    open = i;
  }
  const auto commonest =
      std::ranges::max_element(starts, {}, [](const auto& each) { return each.second.size(); });
  if (commonest == starts.end() || commonest->second.size() < least_repeats) return std::nullopt;
  return Repetition{commonest->first, commonest->second.front()};
}

std::vector<SeenCalls> steps_in(SeenCalls calls, const Pattern& pattern) {
  const Pattern symbols = symbols_of(calls);
  const std::boyer_moore_searcher searcher{pattern.begin(), pattern.end()};
  std::vector<SeenCalls> steps;
  for (auto from = symbols.begin(); true;) {
    const auto [start, end] = searcher(from, symbols.end());
    if (start == symbols.end()) return steps;
    steps.push_back(
        calls.subspan(static_cast<std::size_t>(start - symbols.begin()), pattern.size()));
    from = end;
  }
}

bool is_same_cycle(const Pattern& one, const Pattern& other) {
  Pattern twice = one;
  twice.insert(twice.end(), one.begin(), one.end());
  return one.size() == other.size() && !std::ranges::search(twice, other).empty();
}

}  // namespace launchbench::record

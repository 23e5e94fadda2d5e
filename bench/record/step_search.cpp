#include "record/step_search.hpp"

#include <algorithm>
#include <set>

namespace launchbench::record {
namespace {

constexpr double steady_ns = 15e6;
// The layers of a model repeat too, with no wait between them, but seldom this often or this long.
constexpr std::size_t more_repeats_than_layers = 130;
constexpr double longer_than_layers_ns = 250e6;
// One thread's part of a common step shows first, so the whole gets time to repeat as well.
constexpr std::size_t least_repeats_on_one_thread = 12;

std::size_t repeats_of(const FoundStep& found) {
  return found.steady_calls().size() / found.pattern.size();
}

bool is_steady(const FoundStep& found, bool steps_are_ranges) {
  const auto lasted_ns =
      static_cast<double>(found.calls.back().end_ns - found.calls[found.first].start_ns);
  if (lasted_ns < steady_ns) return false;
  if (found.thread != any_thread && repeats_of(found) < least_repeats_on_one_thread) return false;
  return steps_are_ranges || found.pattern.has_wait() ||
         repeats_of(found) >= more_repeats_than_layers || lasted_ns >= longer_than_layers_ns;
}

// Such as a model's weights. Tracing that would slow the loop which follows it.
bool is_loading(const FoundStep& found) {
  std::set<std::uint64_t> filled;
  for (const SeenCall& call : found.steady_calls()) {
    if (!queues_work(call.kind)) continue;
    if (call.destination == 0 || !filled.insert(call.destination).second) return false;
  }
  return true;
}

// any_thread when there is only one.
ThreadId busiest_thread(SeenCalls calls) {
  std::map<ThreadId, std::size_t> counts;
  for (const SeenCall& call : calls.last(calls.size() / 2))
    counts[call.thread] += queues_work(call.kind) ? 1U : 0U;
  if (counts.size() < 2) return any_thread;
  return std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; })->first;
}

std::optional<FoundStep> find_on(ThreadId thread, SeenCalls all, bool steps_are_ranges,
                                 bool is_last_chance) {
  std::vector<SeenCall> calls = calls_on(thread, all);
  // A program frees its memory after its last step.
  while (is_last_chance && !calls.empty() && calls.back().kind != CallKind::launch &&
         calls.back().kind != CallKind::graph)
    calls.pop_back();
  const auto repeating = steps_are_ranges ? repetition_of_ranges(calls) : repetition_at_end(calls);
  if (!repeating) return std::nullopt;
  FoundStep found{repeating->pattern, thread, std::move(calls), repeating->first};
  if (!is_last_chance && !is_steady(found, steps_are_ranges)) return std::nullopt;
  if (!steps_are_ranges && is_loading(found)) return std::nullopt;
  return found;
}

bool is_all_on(const FoundStep& found, ThreadId thread) {
  return std::ranges::all_of(found.steady_calls(),
                             [&](const SeenCall& call) { return call.thread == thread; });
}

}  // namespace

std::vector<SeenCall> calls_on(ThreadId thread, SeenCalls calls) {
  std::vector<SeenCall> own;
  std::ranges::copy_if(calls, std::back_inserter(own), [&](const SeenCall& call) {
    return thread == any_thread || call.thread == thread;
  });
  return own;
}

std::optional<FoundStep> find_step(SeenCalls calls, bool steps_are_ranges, bool is_last_chance) {
  if (auto found = find_on(any_thread, calls, steps_are_ranges, is_last_chance)) {
    // Other threads may join later, and must not then break this one's step.
    const ThreadId last = found->calls.back().thread;
    if (is_all_on(*found, last)) found->thread = last;
    return found;
  }
  const ThreadId thread = busiest_thread(calls);
  if (thread == any_thread) return std::nullopt;
  return find_on(thread, calls, steps_are_ranges, is_last_chance);
}

}  // namespace launchbench::record

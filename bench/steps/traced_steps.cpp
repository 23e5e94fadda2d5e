#include "steps/traced_steps.hpp"

#include <algorithm>
#include <span>
#include <unordered_set>

#include "steps/busy_time.hpp"

namespace launchbench::steps {
namespace {

using timeline::Call;
using timeline::Timeline;

// A GPU that has work queued pauses for less than this between two pieces of it.
constexpr Time longest_spacing_ns = 5000;

std::span<const std::uint32_t> calls_of(const Step& step, const Lane& lane) {
  return std::span{lane.calls}.subspan(step.first, step.end - step.first);
}

// A call that takes no time stands in for one that the trace lacks.
bool is_recorded_work(const Call& call, const Timeline& timeline) {
  return call.end_ns > call.start_ns && queues_work(timeline.operation_of(call).kind);
}

// The stand-ins for work that was already queued follow one another at once.
bool begins_with_earlier_work(const Step& step, const Timeline& timeline, const Lane& lane) {
  const std::size_t index = lane.calls[step.first];
  const Call& first = timeline.calls[index];
  return queues_work(timeline.operation_of(first).kind) && first.end_ns == first.start_ns &&
         index + 1 < timeline.calls.size() &&
         timeline.calls[index + 1].start_ns == first.start_ns + 1;
}

// A trace may end with work still queued, so its closing wait is not the steps' own. But where the
// GPU needs longer for their work than the host took over them, the GPU's time counts.
void allow_for_the_gpus_pace(Loop& loop, const Timeline& timeline) {
  const auto from_the_start =
      std::ranges::lower_bound(timeline.calls, loop.start_ns(), {}, &Call::start_ns);
  const auto first_launch = std::find_if(from_the_start, timeline.calls.end(), [&](auto& call) {
    return is_recorded_work(call, timeline);
  });
  if (first_launch == timeline.calls.end()) return;
  std::vector<BusyTime::Intervals> gpus(timeline.gpus.size());
  for (auto span = std::ranges::lower_bound(timeline.spans, first_launch->start_ns, {},
                                            &timeline::Span::call_ns);
       span != timeline.spans.end() && span->call_ns <= loop.end_ns(); ++span) {
    gpus[timeline.streams[span->stream].gpu].emplace_back(span->start_ns,
                                                          span->end_ns + longest_spacing_ns);
  }
  Time needed_ns = 0;
  for (BusyTime::Intervals& gpu : gpus) {
    const auto ns = static_cast<Time>(BusyTime{std::move(gpu)}.total_ns()) - longest_spacing_ns;
    needed_ns = std::max(needed_ns, ns);
  }
  if (loop.start_ns() + needed_ns <= loop.end_ns()) return;
  loop.steps.back().end_ns = loop.start_ns() + needed_ns;
  loop.runs_ahead = true;
}

}  // namespace

void fit_loops_to_the_trace(std::vector<Loop>& loops, const Timeline& timeline, const Lane& lane) {
  const auto has_work = [&](const Step& step) {
    return std::ranges::any_of(calls_of(step, lane), [&](std::uint32_t call) {
      return queues_work(timeline.operation_of(timeline.calls[call]).kind);
    });
  };
  for (Loop& loop : loops) {
    std::vector<Step>& steps = loop.steps;
    // A program that ends just after profiler.step() leaves such a mark.
    if (steps.size() > 1 && !has_work(steps.back()) && has_work(steps.rbegin()[1]))
      steps.pop_back();
    steps.erase(steps.begin(), std::ranges::find_if(steps, [&](const Step& step) {
                  return !begins_with_earlier_work(step, timeline, lane);
                }));
    if (!steps.empty()) allow_for_the_gpus_pace(loop, timeline);
  }
  std::erase_if(loops, [](const Loop& loop) { return loop.steps.empty(); });
}

bool may_be_layers(const Loop& loop, const Timeline& timeline, const Lane& lane) {
  if (calls_of(loop.steps.front(), lane).size() >= longer_than_a_layer) return false;
  std::unordered_set<timeline::Id> own_kernels;
  std::size_t steps_that_wait = 0;
  for (const Step& step : loop.steps) {
    bool waits = false;
    for (const std::uint32_t call : calls_of(step, lane)) {
      const Operation& operation = timeline.operation_of(timeline.calls[call]);
      own_kernels.insert(operation.family);
      waits |= blocks_the_host(operation);
    }
    steps_that_wait += waits ? 1 : 0;
  }
  return 2 * steps_that_wait < loop.steps.size() &&
         std::ranges::any_of(
             timeline.calls,
             [&](const Call& call) {
               const Operation& operation = timeline.operation_of(call);
               const bool computes =
                   operation.kind == CallKind::launch || operation.kind == CallKind::graph;
               return computes && is_recorded_work(call, timeline) &&
                      !own_kernels.contains(operation.family);
             });
}

std::optional<Loop> one_step(const Timeline& timeline, const Lane& lane, Time start_ns,
                             Time end_ns) {
  // Work from before the trace is no part of it.
  const auto first_launch = std::ranges::find_if(
      timeline.calls, [&](const Call& call) { return is_recorded_work(call, timeline); });
  if (first_launch != timeline.calls.end()) start_ns = first_launch->start_ns;
  const auto position_at = [&](Time ns) {
    const auto call = std::ranges::lower_bound(
        lane.calls, ns, {}, [&](std::uint32_t each) { return timeline.calls[each].start_ns; });
    return static_cast<std::uint32_t>(call - lane.calls.begin());
  };
  Loop loop{{{position_at(start_ns), position_at(end_ns + 1), start_ns, end_ns}}};
  if (loop.steps.front().first == loop.steps.front().end) return std::nullopt;
  allow_for_the_gpus_pace(loop, timeline);
  return loop;
}

}  // namespace launchbench::steps

#include "steps/loops.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "core/statistics.hpp"
#include "steps/repeats.hpp"
#include "steps/traced_steps.hpp"
#include "timeline/call_context.hpp"

namespace launchbench::steps {
namespace {

using timeline::Timeline;

// Of the longest loop's time.
constexpr double least_share_of_a_loop = 0.02;
// Random work repeats by chance, but only briefly and in a small part of its time.
constexpr double fewest_steps_in_a_row = 8;
constexpr double least_share_of_its_span = 0.6;
constexpr std::size_t fewest_irregular_steps = 8;
constexpr std::size_t most_calls_before_a_wait = 16;
constexpr double least_share_of_rare_waits = 0.1;

// A warm-up is a few very slow steps near the start, the like of which never comes again.
constexpr std::size_t most_slow_steps_in_a_warm_up = 5;
constexpr std::size_t shortest_start = 10;
constexpr std::size_t steps_in_the_run_for_one_of_the_start = 50;
constexpr double very_slow = 5;
constexpr double never_again = 3;

double longest_time(const std::vector<Loop>& loops) {
  double longest_ns = 0;
  for (const Loop& loop : loops) longest_ns = std::max(longest_ns, loop.total_ns());
  return longest_ns;
}

bool has_short_rows(const Loop& loop) {
  double rows = 0;
  std::uint32_t previous_end = UINT32_MAX;
  for (const Step& step : loop.steps)
    rows += std::exchange(previous_end, step.end) != step.first ? 1 : 0;
  return rows > 1 && loop.step_count() < fewest_steps_in_a_row * rows;
}

bool is_chance(const Loop& loop) {
  const auto span_ns = static_cast<double>(loop.end_ns() - loop.start_ns());
  return has_short_rows(loop) && loop.total_ns() < least_share_of_its_span * span_ns;
}

bool has_unlike_lengths(const Loop& loop) {
  std::map<std::uint32_t, std::size_t> steps_of_length;
  for (const Step& step : loop.steps) ++steps_of_length[step.end - step.first];
  return 2 * std::ranges::max(steps_of_length | std::views::values) < loop.steps.size();
}

void drop_warm_up(Loop& loop) {
  auto& steps = loop.steps;
  if (steps.size() <= fewest_repeats) return;
  // With whatever lies between it and the step before.
  std::vector<double> paces{steps.front().ns()};
  for (std::size_t i = 1; i < steps.size(); ++i)
    paces.push_back(static_cast<double>(steps[i].end_ns - steps[i - 1].end_ns));
  const double slow_ns = very_slow * median(paces);
  const std::size_t start =
      std::min(std::max(shortest_start, steps.size() / steps_in_the_run_for_one_of_the_start),
               steps.size() - fewest_repeats);
  std::size_t dropped = 0;
  std::size_t slow = 0;
  for (std::size_t i = 0; i < start; ++i) {
    if (paces[i] <= slow_ns) continue;
    if (++slow > most_slow_steps_in_a_warm_up) return;
    const double slowest_later_ns = std::ranges::max(std::span{paces}.subspan(i + 1));
    // Where a pause before it made the pace slow, the step itself can stay.
    if (paces[i] > never_again * slowest_later_ns) dropped = steps[i].ns() > slow_ns ? i + 1 : i;
  }
  steps.erase(steps.begin(), steps.begin() + static_cast<std::ptrdiff_t>(dropped));
}

class Finder {
 public:
  Finder(const Timeline& timeline, const Lane& lane, const std::vector<Burst>& bursts)
      : timeline_{timeline}, lane_{lane}, bursts_{bursts} {}

  // Sizes that never repeat, as a growing sequence has, must not hide the loop.
  [[nodiscard]] std::vector<Loop> loops() const {
    std::vector<Loop> found = repeating(&Burst::exact);
    if (auto alike = repeating(&Burst::alike); 2 * longest_time(alike) > 3 * longest_time(found))
      found = std::move(alike);
    add_irregular(found);
    add_closing_waits(found);
    const double longest_ns = longest_time(found);
    std::erase_if(found, [&](const Loop& loop) {
      return loop.total_ns() < least_share_of_a_loop * longest_ns;
    });
    return found;
  }

  [[nodiscard]] std::vector<Loop> loop_of_ranges() const {
    const std::vector<bool> holes = holes_before(timeline_, lane_);
    Loop loop;
    // Positions of the latest marks; -1 for none.
    std::int64_t open = -1;
    std::int64_t closed = -1;
    const auto add_step = [&](std::int64_t end, Time end_ns) {
      const auto first = static_cast<std::uint32_t>(open);
      loop.steps.push_back(
          {first, static_cast<std::uint32_t>(end), call_at(first).start_ns, end_ns});
    };
    for (std::uint32_t position = 0; position < lane_.calls.size(); ++position) {
      const CallKind kind = timeline_.operation_of(call_at(position)).kind;
      if (holes[position]) open = -1;
      if (kind == CallKind::step_end) closed = position;
      if (kind != CallKind::step_start) continue;
      if (open >= 0) add_step(position, call_at(position).start_ns);
      open = position;
    }
    if (open >= 0 && closed > open)
      add_step(closed + 1, call_at(static_cast<std::uint32_t>(closed)).end_ns);
    if (loop.steps.empty()) return {};
    if (timeline_.process.step_range != timeline::profiler_step) drop_warm_up(loop);
    loop.is_irregular = has_unlike_lengths(loop);
    std::vector<Loop> loops{loop};
    if (timeline_.spans.empty()) add_closing_waits(loops);
    return loops;
  }

 private:
  [[nodiscard]] bool blocks_at(std::uint32_t position) const {
    return blocks_the_host(timeline_.operation_of(call_at(position)));
  }

  // Where steps do not wait, a long wait soon after them holds their time on the GPU.
  void add_closing_waits(std::vector<Loop>& loops) const {
    std::vector<bool> is_taken = holes_before(timeline_, lane_);
    for (const Loop& loop : loops) {
      for (const Step& step : loop.steps) is_taken[step.first] = true;
    }
    for (Loop& loop : loops) {
      for (Step& step : loop.steps) {
        const auto last =
            std::min<std::size_t>(step.end + most_calls_before_a_wait, is_taken.size());
        std::uint32_t position = step.end;
        while (position < last && !is_taken[position] && !blocks_at(position)) ++position;
        if (position == last || is_taken[position]) continue;
        if (std::ranges::any_of(std::views::iota(step.first, step.end),
                                [&](std::uint32_t own) { return blocks_at(own); }))
          continue;
        const timeline::Call& wait = call_at(position);
        if (wait.end_ns - wait.start_ns < wait.start_ns - step.end_ns) continue;
        step.end = position + 1;
        step.end_ns = wait.end_ns;
      }
    }
  }

  [[nodiscard]] const timeline::Call& call_at(std::uint32_t position) const {
    return timeline_.calls[lane_.calls[position]];
  }

  // Of the bursts from `first` on.
  void add_steps(Loop& loop, std::size_t first, std::size_t bursts_in_a_step,
                 std::size_t count) const {
    const std::size_t before = loop.steps.size();
    std::vector<double> leads;
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t at = first + i * bursts_in_a_step;
      const Burst& last = bursts_[at + bursts_in_a_step - 1];
      Step step{bursts_[at].first, last.end};
      // What the program frees or reads back after its loop is no part of the last step.
      if (i > 0 && i + 1 == count) {
        const std::uint32_t usual_calls = loop.steps.back().end - loop.steps.back().first;
        step.end = std::clamp(step.first + usual_calls, last.end_of_wait, last.end);
      }
      step.start_ns =
          step.first > 0 ? call_at(step.first - 1).end_ns : timeline_.process.cuda_start_ns;
      step.start_ns = std::min(step.start_ns, call_at(step.first).start_ns);
      step.end_ns = call_at(step.end - 1).end_ns;
      if (i > 0) leads.push_back(static_cast<double>(call_at(step.first).start_ns - step.start_ns));
      loop.steps.push_back(step);
    }
    // Of the pause before the first, only as much is its own as the others have.
    Step& opening = loop.steps[before];
    const Time lead_ns = leads.empty() ? 0 : static_cast<Time>(median(leads));
    opening.start_ns = std::max(opening.start_ns, call_at(opening.first).start_ns - lead_ns);
  }

  [[nodiscard]] std::vector<Loop> repeating(std::uint64_t Burst::* kind) const {
    std::vector<std::uint64_t> symbols;
    for (const Burst& burst : bursts_)
      symbols.push_back(burst.is_cut_short ? timeline::mixed(0, burst.first) : burst.*kind);
    // Two rows of one loop may begin at different bursts of its step, so the order does not count.
    std::map<std::uint64_t, Loop> by_content;
    std::vector<Loop> of_copies;
    for (const Repeat& repeat : innermost_repeats(symbols)) {
      std::uint64_t content = 0;
      for (const std::uint64_t symbol : std::span{symbols}.subspan(repeat.first, repeat.period))
        content += symbol;
      const auto step = std::span{bursts_}.subspan(repeat.first, repeat.period);
      const bool has_kernel = std::ranges::any_of(step, &Burst::has_kernel);
      add_steps(has_kernel ? by_content[content] : of_copies.emplace_back(), repeat.first,
                repeat.period, repeat.count);
    }
    std::vector<Loop> loops;
    for (auto& [content, loop] : by_content) {
      drop_warm_up(loop);
      if (!is_chance(loop)) loops.push_back(std::move(loop));
    }
    // Copies alone are most often the loading of a model, unless no kernel follows them.
    const auto last_kernel =
        std::ranges::find(bursts_ | std::views::reverse, true, &Burst::has_kernel);
    const std::uint32_t after_kernels = last_kernel != bursts_.rend() ? last_kernel->end : 0;
    std::erase_if(of_copies,
                  [&](const Loop& loop) { return loop.steps.front().first < after_kernels; });
    return loops.empty() ? of_copies : loops;
  }

  // For each burst, whether all its kernels are in several other bursts too.
  [[nodiscard]] std::vector<bool> uses_common_kernels() const {
    std::unordered_map<timeline::Id, std::pair<std::size_t, const Burst*>> users;
    const auto each_kernel = [&](const Burst& burst, const auto& visit) {
      for (std::uint32_t position = burst.first; position < burst.end; ++position) {
        const Operation& operation = timeline_.operation_of(call_at(position));
        if (queues_work(operation.kind)) visit(users[operation.family]);
      }
    };
    for (const Burst& burst : bursts_) {
      each_kernel(burst, [&](auto& use) {
        if (std::exchange(use.second, &burst) != &burst) ++use.first;
      });
    }
    std::vector<bool> common;
    for (const Burst& burst : bursts_) {
      double all = 0;
      double rare = 0;
      each_kernel(burst, [&](const auto& use) {
        ++all;
        rare += use.first < fewest_repeats ? 1 : 0;
      });
      common.push_back(burst.has_kernel && 4 * rare < all);
    }
    return common;
  }

  // As a server's requests are. It takes the place of loops that are a small part of the same work.
  void add_irregular(std::vector<Loop>& loops) const {
    const std::vector<bool> is_common = uses_common_kernels();
    Loop irregular{.is_irregular = true};
    std::size_t first = 0;
    for (std::size_t at = 0; at < bursts_.size(); ++at) {
      // Copies before a burst bring its input.
      if (!bursts_[at].has_kernel && !bursts_[at].is_cut_short && !irregular.steps.empty())
        continue;
      if (is_common[at] && !bursts_[at].is_cut_short) {
        const bool follows_a_step =
            !irregular.steps.empty() && irregular.steps.back().end == bursts_[first].first;
        add_steps(irregular, first, at + 1 - first, 1);
        if (follows_a_step) irregular.steps.back().start_ns = irregular.steps.rbegin()[1].end_ns;
      }
      first = at + 1;
    }
    if (irregular.steps.size() < fewest_irregular_steps) return;
    drop_warm_up(irregular);
    // By their calls, since a pause between two loops says nothing against them.
    const auto calls_in = [](const Loop& loop) {
      std::size_t calls = 0;
      for (const Step& step : loop.steps) calls += step.end - step.first;
      return calls;
    };
    std::size_t regular_calls = 0;
    for (const Loop& loop : loops) regular_calls += has_short_rows(loop) ? 0 : calls_in(loop);
    if (2 * regular_calls < calls_in(irregular)) loops = {std::move(irregular)};
  }

  const Timeline& timeline_;
  const Lane& lane_;
  const std::vector<Burst>& bursts_;
};

bool runs_ahead(const Loop& loop, const Timeline& timeline, const Lane& lane) {
  std::size_t steps_that_wait = 0;
  Time waiting_ns = 0;
  for (const Step& step : loop.steps) {
    const Time before_ns = waiting_ns;
    for (std::uint32_t position = step.first; position < step.end; ++position) {
      const timeline::Call& call = timeline.calls[lane.calls[position]];
      if (blocks_the_host(timeline.operation_of(call))) waiting_ns += call.end_ns - call.start_ns;
    }
    steps_that_wait += waiting_ns > before_ns ? 1 : 0;
  }
  return 2 * steps_that_wait < loop.steps.size() &&
         static_cast<double>(waiting_ns) > least_share_of_rare_waits * loop.total_ns();
}

}  // namespace

Time Loop::start_ns() const {
  return std::min(steps.front().start_ns, counted.empty() ? INT64_MAX : counted.front().start_ns);
}

Time Loop::end_ns() const {
  return std::max(steps.back().end_ns, counted.empty() ? 0 : counted.back().end_ns);
}

double Loop::step_count() const {
  auto count = static_cast<double>(steps.size());
  for (const CountedSteps& each : counted) count += each.steps;
  return count;
}

double Loop::total_ns() const {
  double total = 0;
  for (const Step& step : steps) total += step.ns();
  for (const CountedSteps& each : counted) total += each.ns;
  return total;
}

std::vector<Loop> find_loops(const Timeline& timeline, const Lane& lane,
                             const std::vector<Burst>& bursts) {
  const Finder finder{timeline, lane, bursts};
  std::vector<Loop> loops = finder.loop_of_ranges();
  if (loops.empty()) loops = finder.loops();
  if (!timeline.spans.empty()) fit_loops_to_the_trace(loops, timeline, lane);
  for (Loop& loop : loops) loop.runs_ahead |= runs_ahead(loop, timeline, lane);
  return loops;
}

}  // namespace launchbench::steps

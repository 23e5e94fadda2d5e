#include "steps/counting.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

namespace launchbench::steps {
namespace {

using timeline::Id;
using timeline::Tick;
using timeline::Timeline;
using Counts = std::map<Id, double>;  // Of the calls that queue work, by family.

// A kernel that only some of the steps have says little about their number.
constexpr double least_share_of_steps = 0.95;
constexpr std::size_t most_steps_sampled = 200;

void add_calls(const Timeline& timeline, Time start_ns, Time end_ns, Counts& counts) {
  auto call = std::ranges::lower_bound(timeline.calls, start_ns, {}, &timeline::Call::start_ns);
  for (; call != timeline.calls.end() && call->start_ns < end_ns; ++call) {
    const Operation& operation = timeline.operation_of(*call);
    if (queues_work(operation.kind)) ++counts[operation.family];
  }
}

// The counts have every thread's calls in them, so this does too.
struct Recipe {
  Loop* loop{nullptr};
  Counts in_a_step{};
  double step_ns{0};
};

Recipe recipe_of(const Timeline& timeline, Loop& loop) {
  Counts calls;
  Counts steps_with;
  double steps = 0;
  const std::size_t stride = loop.steps.size() / most_steps_sampled + 1;
  for (std::size_t i = 0; i < loop.steps.size(); i += stride, ++steps) {
    Counts own;
    add_calls(timeline, loop.steps[i].start_ns, loop.steps[i].end_ns, own);
    for (const auto& [family, count] : own) {
      calls[family] += count;
      ++steps_with[family];
    }
  }
  Recipe recipe{&loop, {}, std::max(1.0, loop.total_ns() / loop.step_count())};
  for (const auto& [family, count] : calls) {
    if (steps_with[family] >= least_share_of_steps * steps)
      recipe.in_a_step[family] = count / steps;
  }
  if (recipe.in_a_step.empty() && !calls.empty()) {
    const auto commonest = std::ranges::max_element(calls, {}, &Counts::value_type::second);
    recipe.in_a_step[commonest->first] = commonest->second / steps;
  }
  return recipe;
}

// Takes as many whole steps out of the counts as they hold.
double take_steps(const Recipe& recipe, Counts& counts) {
  double steps = recipe.in_a_step.empty() ? 0 : HUGE_VAL;
  for (const auto& [family, each] : recipe.in_a_step)
    steps = std::min(steps, std::floor(counts[family] / each + 1e-6));
  for (const auto& [family, each] : recipe.in_a_step) counts[family] -= steps * each;
  return steps;
}

class Counter {
 public:
  Counter(const Timeline& timeline, std::vector<Loop>& loops) : timeline_{timeline} {
    for (Loop& loop : loops) {
      recipes_.push_back(recipe_of(timeline, loop));
      for (const Step& step : loop.steps) steps_.emplace_back(&step, &loop);
    }
    // Evaluation uses some of training's kernels, so training must take its own first.
    std::ranges::stable_sort(recipes_, std::greater{},
                             [](const Recipe& each) { return each.in_a_step.size(); });
    std::ranges::sort(steps_, {}, [](const auto& each) { return each.first->start_ns; });
  }

  [[nodiscard]] Time start_of_step_after(Time ns) const {
    const auto after = step_after(ns);
    return after != steps_.end() ? after->first->start_ns : INT64_MAX;
  }

  // A step that a window's edge cuts has some of its calls logged, and the others counted.
  void count_hole(std::span<const Tick> ticks) {
    const auto after = step_after(ticks.front().start_ns);
    counts_.clear();
    latest_ = after != steps_.begin() ? std::prev(after)->second : nullptr;
    counted_until_ns_ =
        latest_ != nullptr ? std::prev(after)->first->end_ns : ticks.front().start_ns;
    const bool is_at_the_edge =
        latest_ != nullptr &&
        is_within_two_steps(*std::prev(after)->first, counted_until_ns_, ticks.front().start_ns);
    if (is_at_the_edge) add_calls(timeline_, counted_until_ns_, ticks.front().start_ns, counts_);
    if (!is_at_the_edge) latest_ = nullptr;
    for (const Tick& tick : ticks) {
      for (const timeline::Tally& tally : tick.tallies)
        counts_[tally.family] += static_cast<double>(tally.calls);
      if (!tick.tallies.empty()) count_steps(tick.first_call_ns, tick.last_call_ns);
    }
    if (after == steps_.end() ||
        !is_within_two_steps(*after->first, ticks.back().last_call_ns, after->first->start_ns))
      return;
    add_calls(timeline_, ticks.back().last_call_ns, after->first->start_ns, counts_);
    count_steps(counted_until_ns_, after->first->start_ns);
  }

 private:
  using Steps = std::vector<std::pair<const Step*, const Loop*>>;

  [[nodiscard]] Steps::const_iterator step_after(Time ns) const {
    return std::ranges::lower_bound(steps_, ns, {},
                                    [](const auto& each) { return each.first->start_ns; });
  }

  [[nodiscard]] bool is_within_two_steps(const Step& step, Time start_ns, Time end_ns) const {
    const auto calls_before = [&](Time ns) {
      return std::ranges::lower_bound(timeline_.calls, ns, {}, &timeline::Call::start_ns);
    };
    const auto in_the_step = calls_before(step.end_ns) - calls_before(step.start_ns);
    return calls_before(end_ns) - calls_before(start_ns) <= 2 * (in_the_step + 1);
  }

  // Loops of the same kernels in other sizes have the same counts, and differ only in their time.
  [[nodiscard]] const Recipe& nearest_in_time(const Recipe& given, double step_ns) const {
    return *std::ranges::min_element(recipes_, {}, [&](const Recipe& each) {
      const bool is_alike = each.in_a_step == given.in_a_step;
      return is_alike ? std::abs(std::log(std::max(1.0, step_ns) / each.step_ns)) : HUGE_VAL;
    });
  }

  void count_steps(Time first_call_ns, Time end_ns) {
    std::vector<std::pair<const Recipe*, double>> taken;
    double expected_ns = 0;
    // What is left may be the start of a step that the next tick ends. A loop with fewer kernels
    // must not take that for steps of its own.
    Counts kept_back;
    for (const Recipe& recipe : recipes_) {
      const double steps = take_steps(recipe, counts_);
      if (steps > 0) {
        const double step_ns = static_cast<double>(end_ns - first_call_ns) / steps;
        taken.emplace_back(&nearest_in_time(recipe, step_ns), steps);
        expected_ns += steps * taken.back().first->step_ns;
      }
      if (steps == 0 && recipe.loop != latest_) continue;
      for (const auto& [family, each] : recipe.in_a_step) {
        const double kept = std::min(counts_[family], each);
        counts_[family] -= kept;
        kept_back[family] += kept;
      }
    }
    for (const auto& [family, kept] : kept_back) counts_[family] += kept;
    if (taken.empty()) return;
    // A pause within one loop is a slow step of it. One between two loops belongs to neither.
    const bool goes_on =
        std::ranges::any_of(taken, [&](const auto& each) { return each.first->loop == latest_; });
    const Time start_ns = goes_on ? counted_until_ns_ : std::max(counted_until_ns_, first_call_ns);
    counted_until_ns_ = std::max(start_ns, end_ns);
    const auto span_ns = static_cast<double>(counted_until_ns_ - start_ns);
    for (const auto& [recipe, steps] : taken) {
      recipe->loop->counted.push_back(
          {start_ns, counted_until_ns_, steps, span_ns * steps * recipe->step_ns / expected_ns});
    }
    latest_ = taken.front().first->loop;
  }

  const Timeline& timeline_;
  std::vector<Recipe> recipes_;
  Steps steps_;
  Counts counts_;
  const Loop* latest_{nullptr};
  Time counted_until_ns_{0};
};

}  // namespace

void add_counted_steps(const Timeline& timeline, std::vector<Loop>& loops) {
  const std::vector<Tick>& ticks = timeline.ticks;
  if (std::ranges::all_of(ticks, &Tick::is_logged)) return;
  Counter counter{timeline, loops};
  for (auto first = ticks.begin(); first != ticks.end();) {
    first = std::ranges::find(first, ticks.end(), false, &Tick::is_logged);
    if (first == ticks.end()) break;
    // A window can be too short to show a long step, and then its calls are counted too.
    const Time next_step_ns = counter.start_of_step_after(first->start_ns);
    auto end = std::ranges::upper_bound(first + 1, ticks.end(), next_step_ns, {}, &Tick::end_ns);
    while (std::prev(end)->is_logged) --end;
    const std::span hole{first, end};
    const auto has_calls = [](const Tick& tick) { return !tick.tallies.empty(); };
    const auto last = std::find_if(hole.rbegin(), hole.rend(), has_calls).base();
    if (last != hole.begin()) counter.count_hole({hole.begin(), last});
    first = end;
  }
}

}  // namespace launchbench::steps

#include "record/watcher.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "record/typical_step.hpp"

namespace launchbench::record {
namespace {

constexpr std::size_t most_calls_kept = 12 * most_calls_in_a_step;
constexpr std::size_t most_loops = 16;
constexpr std::size_t most_step_times = 1000;

// The least that each stage lasts, in steps and in time. The layers of one step repeat too, but
// not for as long.
constexpr double steady_ns = 15e6;
constexpr std::size_t timed_steps = 6;
constexpr double timing_ns = 40e6;
constexpr double counting_ns = 100e6;
constexpr std::size_t looked_steps = 3;
constexpr double looking_ns = 4e6;
constexpr std::size_t traced_steps = 5;
constexpr double tracing_ns = 4e6;
// The most that a look waits for its steps, or a trace for the GPU to catch up.
constexpr double patience_ns = 2e9;

double step_length_ns(const Loop& loop) {
  double total = 0;
  for (const Call& call : loop.calls) total += call.gap_ns + call.ns;
  return total;
}

}  // namespace

Watcher::Watcher(Probe& probe, bool steps_are_ranges)
    : probe_{probe},
      steps_are_ranges_{steps_are_ranges},
      start_ns_{probe.now_ns()},
      stage_start_ns_{start_ns_} {}

void Watcher::gather() {
  const std::vector<SeenCall> fresh = probe_.take_calls();
  recording_.watched_ns = static_cast<double>(probe_.now_ns() - start_ns_);
  has_new_calls_ = !fresh.empty();
  if (stage_ != Stage::timing) {
    for (const SeenCall& call : fresh) {
      Total& total = recording_.totals[call.api];
      total.count += 1;
      total.ns += static_cast<double>(call.end_ns - call.start_ns);
    }
  }
  if (calls_.size() > most_calls_kept && stage_ == Stage::tracing) return;
  if (calls_.size() > most_calls_kept)
    calls_.erase(calls_.begin(), calls_.begin() + most_calls_kept / 2);
  calls_.insert(calls_.end(), fresh.begin(), fresh.end());
}

void Watcher::enter(Stage stage) {
  if (stage == Stage::tracing) {
    probe_.set_tracing(true);
    tracing_at_least_ns_ = tracing_ns;
  }
  // A search goes on with the calls of the look that failed.
  if (stage != Stage::searching) {
    probe_.watch(stage == Stage::timing ? marker_ : nullptr);
    calls_.clear();
  }
  stage_ = stage;
  stage_start_ns_ = probe_.now_ns();
  stage_start_cpu_ns_ = probe_.cpu_ns();
}

bool Watcher::has_seen(std::size_t steps, double least_ns) const {
  const std::size_t in_a_step =
      stage_ == Stage::timing ? markers_in_a_step_ : patterns_[current_].size();
  const auto lasted_ns = static_cast<double>(probe_.now_ns() - stage_start_ns_);
  // A loop that has ended must not keep the next one from being found.
  const double overdue_ns =
      patience_ns + 4 * static_cast<double>(steps) * step_length_ns(recording_.loops[current_]);
  return (calls_.size() > (steps + 1) * in_a_step && lasted_ns >= least_ns) ||
         lasted_ns > overdue_ns ||
         (stage_ == Stage::timing && calls_.empty() &&
          lasted_ns > overdue_ns - patience_ns + least_ns);
}

bool Watcher::advance() {
  gather();
  switch (stage_) {
    case Stage::searching:
      if (!has_new_calls_ || !search(false)) return false;
      enter(Stage::timing);
      return false;
    case Stage::timing:
      if (!has_seen(timed_steps, loop().step_ns.empty() ? timing_ns : counting_ns)) return false;
      end_timing();
      enter(Stage::looking);
      return false;
    case Stage::looking: {
      if (!has_seen(looked_steps, looking_ns)) return false;
      const bool was_timed = !loop().step_ns.empty();
      end_looking();
      return !was_timed;
    }
    case Stage::tracing:
      if (!has_seen(traced_steps, tracing_at_least_ns_)) return false;
      if (!try_to_end_tracing(tracing_at_least_ns_ > patience_ns)) return false;
      enter(Stage::timing);
      return true;
  }
  return false;
}

bool Watcher::search(bool is_last_chance) {
  // A program frees its memory after its last step.
  while (is_last_chance && !calls_.empty() && calls_.back().kind != CallKind::launch &&
         calls_.back().kind != CallKind::graph)
    calls_.pop_back();
  const auto found = steps_are_ranges_ ? repetition_of_ranges(calls_) : repetition_at_end(calls_);
  if (!found) return false;
  const auto lasted_ns = static_cast<double>(calls_.back().end_ns - calls_[found->first].start_ns);
  if (lasted_ns < steady_ns && !is_last_chance) return false;

  const auto known = std::ranges::find_if(
      patterns_, [&](const Pattern& each) { return is_same_cycle(each, found->pattern); });
  if (known == patterns_.end() && patterns_.size() == most_loops) return false;
  current_ = static_cast<std::size_t>(known - patterns_.begin());
  if (known == patterns_.end()) adopt(*found);

  const auto steps = steps_in(SeenCalls{calls_}.subspan(found->first), patterns_[current_]);
  loop().repeats += static_cast<double>(steps.size());
  std::map<const char*, std::size_t> counts;
  for (const SeenCall& call : steps.front()) {
    if (!steps_are_ranges_ || call.kind == CallKind::range) ++counts[call.api];
  }
  std::tie(marker_, markers_in_a_step_) =
      *std::ranges::min_element(counts, {}, [](const auto& each) { return each.second; });
  return true;
}

void Watcher::adopt(const Repetition& found) {
  const std::set<std::uint64_t> symbols{found.pattern.begin(), found.pattern.end()};
  const std::int64_t steady_from = calls_[found.first].start_ns;
  const auto first_use = std::ranges::find_if(calls_, [&](const SeenCall& call) {
    return call.start_ns >= steady_from ||
           (call.kind == CallKind::launch && symbols.contains(call.symbol));
  });
  patterns_.push_back(found.pattern);
  recording_.loops.push_back(
      {.calls = typical_calls(SeenCalls{calls_}.subspan(found.first), found.pattern),
       .startup_ns =
           static_cast<double>(std::max<std::int64_t>(0, first_use->start_ns - start_ns_)),
       .warmup_ns = static_cast<double>(steady_from - first_use->start_ns),
       .follows_tracing = has_traced_});
}

void Watcher::end_timing() {
  const std::size_t stride = markers_in_a_step_;
  unconfirmed_ = {};
  for (std::size_t i = stride; i < std::min(calls_.size(), stride * most_step_times); i += stride)
    unconfirmed_.step_ns.push_back(
        static_cast<double>(calls_[i].start_ns - calls_[i - stride].start_ns));
  unconfirmed_.repeats = static_cast<double>(calls_.size()) / static_cast<double>(stride);
  unconfirmed_.cpu_share =
      static_cast<double>(probe_.cpu_ns() - stage_start_cpu_ns_) /
      static_cast<double>(std::max<std::int64_t>(1, probe_.now_ns() - stage_start_ns_));
}

void Watcher::end_looking() {
  const Pattern& pattern = patterns_[current_];
  const std::size_t steps = steps_in(calls_, pattern).size();
  // A part of a step lies at each end of the window.
  const bool is_unbroken = calls_.size() < (steps + 2) * pattern.size() - 1;
  const bool is_most = 2 * steps * pattern.size() > calls_.size();
  const bool is_first_look = loop().step_ns.empty();
  if (steps < 2 || !(is_first_look && !steps_are_ranges_ ? is_unbroken : is_most)) {
    enter(Stage::searching);
    return;
  }
  loop().repeats += unconfirmed_.repeats +
                    static_cast<double>(calls_.size()) / static_cast<double>(pattern.size());
  if (is_first_look) {
    loop().step_ns = unconfirmed_.step_ns;
    loop().cpu_share = unconfirmed_.cpu_share;
    loop().follows_tracing = has_traced_;
    // These are warmer than the steps that the search saw.
    if (auto calls = typical_calls(calls_, pattern); !calls.empty())
      loop().calls = std::move(calls);
  }
  unconfirmed_ = {};
  const bool traces = !loop().is_traced && !loop().step_ns.empty() && traces_left_ > 0;
  enter(traces ? Stage::tracing : Stage::timing);
}

bool Watcher::try_to_end_tracing(bool is_last_chance) {
  probe_.set_tracing(false);
  std::ranges::move(probe_.take_operations(is_last_chance), std::back_inserter(operations_));
  const Pattern& pattern = patterns_[current_];
  loop().is_traced = add_trace(loop().calls, calls_, pattern, operations_);
  if (!loop().is_traced && !is_last_chance) {
    // The GPU may be far behind the host.
    tracing_at_least_ns_ = 1.5 * static_cast<double>(probe_.now_ns() - stage_start_ns_);
    return false;
  }
  loop().repeats += static_cast<double>(steps_in(calls_, pattern).size());
  operations_.clear();
  has_traced_ = true;
  --traces_left_;
  return true;
}

void Watcher::finish() {
  gather();
  switch (stage_) {
    case Stage::searching: search(true); break;
    case Stage::timing: end_timing(); [[fallthrough]];
    case Stage::looking: loop().repeats += unconfirmed_.repeats; break;
    case Stage::tracing: try_to_end_tracing(true); break;
  }
  recording_.is_finished = true;
}

}  // namespace launchbench::record

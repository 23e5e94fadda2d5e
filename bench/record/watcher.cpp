#include "record/watcher.hpp"

#include <algorithm>
#include <utility>

#include "record/typical_step.hpp"

namespace launchbench::record {
namespace {

constexpr std::size_t most_calls_kept = 12 * most_calls_in_a_step;
constexpr std::size_t most_loops = 16;
constexpr std::size_t most_step_times = 1000;

// The least that each stage lasts, in steps and in time.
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

bool others_queue_work(SeenCalls calls, ThreadId thread) {
  return thread != any_thread && std::ranges::any_of(calls, [&](const SeenCall& call) {
           return call.thread != thread && queues_work(call.kind);
         });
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
  calls_since_search_ += fresh.size();
  if (stage_ != Stage::timing) {
    for (const SeenCall& call : fresh) {
      Total& total = recording_.totals[call.api];
      total.count += 1;
      total.ns += static_cast<double>(call.end_ns - call.start_ns);
    }
  }
  if (calls_.size() > most_calls_kept && stage_ == Stage::tracing) return;
  calls_.insert(calls_.end(), fresh.begin(), fresh.end());
  if (calls_.size() > most_calls_kept && stage_ != Stage::tracing)
    calls_.erase(calls_.begin(), calls_.end() - most_calls_kept / 2);
}

void Watcher::enter(Stage stage) {
  if (stage == Stage::tracing) {
    probe_.set_tracing(true);
    tracing_at_least_ns_ = tracing_ns;
  }
  // A search goes on with the calls of the look that failed.
  if (stage != Stage::searching) {
    probe_.watch(stage == Stage::timing ? marker_ : nullptr, thread_);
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
  // Markers that had to be dropped would be missing from the count of steps.
  if (stage_ == Stage::timing && calls_.size() > most_calls_kept / 2) return true;
  if (lasted_ns < least_ns) return false;
  const std::size_t seen = own_calls().size();
  const bool has_ended =
      stage_ == Stage::timing && seen == 0 && lasted_ns > overdue_ns - patience_ns + least_ns;
  return seen > (steps + 1) * in_a_step || lasted_ns > overdue_ns || has_ended;
}

bool Watcher::advance() {
  gather();
  switch (stage_) {
    case Stage::searching:
      // A search takes time in proportion to all calls, so it waits for a share of new ones.
      if (calls_since_search_ <= calls_.size() / 16 || !search(false)) return false;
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
  calls_since_search_ = 0;
  const auto found = find_step(calls_, steps_are_ranges_, is_last_chance);
  if (!found) return false;
  const SeenCalls steady = found->steady_calls();
  const auto known = std::ranges::find_if(patterns_, [&](const Pattern& each) {
    return each.size() == found->pattern.size() && each.steps_in(steady).size() >= 2;
  });
  current_ = static_cast<std::size_t>(known - patterns_.begin());
  if (known == patterns_.end() && !adopt(*found)) return false;
  thread_ = found->thread;

  const auto steps = patterns_[current_].steps_in(steady);
  loop().repeats += static_cast<double>(steps.size());
  std::map<const char*, std::size_t> counts;
  for (const SeenCall& call : steps.front()) {
    if (!steps_are_ranges_ || call.kind == CallKind::range) ++counts[call.api];
  }
  std::tie(marker_, markers_in_a_step_) =
      *std::ranges::min_element(counts, {}, [](const auto& each) { return each.second; });
  return true;
}

bool Watcher::adopt(const FoundStep& found) {
  auto& loops = recording_.loops;
  if (loops.size() == most_loops) {
    // The loop that mattered least makes room, unless it was traced.
    const auto least = std::ranges::min_element(loops, {}, [](const Loop& each) {
      return std::pair{each.is_traced, each.repeats * step_length_ns(each)};
    });
    if (least->is_traced) return false;
    patterns_.erase(patterns_.begin() + (least - loops.begin()));
    loops.erase(least);
  }
  const std::int64_t steady_from = found.calls[found.first].start_ns;
  const auto first_use = std::ranges::find_if(found.calls, [&](const SeenCall& call) {
    return call.start_ns >= steady_from ||
           (call.kind == CallKind::launch && found.pattern.has_symbol(call.symbol));
  });
  current_ = loops.size();
  patterns_.push_back(found.pattern);
  loops.push_back({.calls = typical_calls(found.steady_calls(), found.pattern),
                   .startup_ns = static_cast<double>(
                       std::max<std::int64_t>(0, first_use->start_ns - start_ns_)),
                   .warmup_ns = static_cast<double>(steady_from - first_use->start_ns),
                   .follows_tracing = has_traced_});
  return true;
}

void Watcher::end_timing() {
  const std::vector<SeenCall> markers = own_calls();
  const std::size_t stride = markers_in_a_step_;
  unconfirmed_ = {};
  for (std::size_t i = stride; i < std::min(markers.size(), stride * most_step_times); i += stride)
    unconfirmed_.step_ns.push_back(
        static_cast<double>(markers[i].start_ns - markers[i - stride].start_ns));
  unconfirmed_.repeats = static_cast<double>(markers.size()) / static_cast<double>(stride);
  unconfirmed_.cpu_share =
      static_cast<double>(probe_.cpu_ns() - stage_start_cpu_ns_) /
      static_cast<double>(std::max<std::int64_t>(1, probe_.now_ns() - stage_start_ns_));
  unconfirmed_.shares_the_gpu = others_queue_work(calls_, thread_);
}

void Watcher::end_looking() {
  const Pattern& pattern = patterns_[current_];
  const std::vector<SeenCall> calls = own_calls();
  const std::size_t steps = pattern.steps_in(calls).size();
  // A part of a step lies at each end of the window.
  const bool is_unbroken = calls.size() < (steps + 2) * pattern.size() - 1;
  const bool is_most = 2 * steps * pattern.size() > calls.size();
  const bool is_first_look = loop().step_ns.empty();
  if (steps < 2 || !(is_first_look && !steps_are_ranges_ ? is_unbroken : is_most)) {
    enter(Stage::searching);
    return;
  }
  loop().repeats += unconfirmed_.repeats +
                    static_cast<double>(calls.size()) / static_cast<double>(pattern.size());
  loop().shares_the_gpu |= unconfirmed_.shares_the_gpu || others_queue_work(calls_, thread_);
  if (is_first_look) {
    loop().step_ns = unconfirmed_.step_ns;
    loop().cpu_share = unconfirmed_.cpu_share;
    loop().follows_tracing = has_traced_;
    // These are warmer than the steps that the search saw.
    if (auto typical = typical_calls(calls, pattern); !typical.empty())
      loop().calls = std::move(typical);
  }
  unconfirmed_ = {};
  const bool traces = !loop().is_traced && !loop().step_ns.empty() && traces_left_ > 0;
  enter(traces ? Stage::tracing : Stage::timing);
}

bool Watcher::try_to_end_tracing(bool is_last_chance) {
  probe_.set_tracing(false);
  std::ranges::move(probe_.take_operations(is_last_chance), std::back_inserter(operations_));
  const Pattern& pattern = patterns_[current_];
  const std::vector<SeenCall> calls = own_calls();
  loop().is_traced = add_trace(loop().calls, calls, pattern, operations_);
  if (!loop().is_traced && !is_last_chance) {
    // The GPU may be far behind the host.
    tracing_at_least_ns_ = 1.5 * static_cast<double>(probe_.now_ns() - stage_start_ns_);
    return false;
  }
  loop().repeats += static_cast<double>(pattern.steps_in(calls).size());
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

#include "steps/run_shape.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include "steps/counting.hpp"
#include "steps/traced_steps.hpp"

namespace launchbench::steps {
namespace {

using timeline::Timeline;

// Beside the longest phase. A smaller one before it is taken for a warm-up.
constexpr double least_share_before = 0.5;
constexpr double least_share_after = 0.2;
constexpr double longest_pause_between = 0.2;
// A loop is not what matters in a run that waits longer for the GPU elsewhere. Waits before it
// count for less, since warming up has them too.
constexpr double weight_of_earlier_waits = 0.5;
// Of the shorter one's time. Two loops that follow one another can share one tick of a long run.
constexpr double least_overlap_of_a_phase = 0.1;
// Of the longest loop's time, for a loop whose steps are the ones that a phase is counted in.
constexpr double least_share_to_count = 0.25;
constexpr std::size_t fewest_rounds_to_compare = 2;

double rounds_of(const Loop& loop, const std::vector<bool>& holes) {
  double rounds = 1;
  for (std::size_t i = 1; i < loop.steps.size(); ++i) {
    const auto first = holes.begin() + loop.steps[i - 1].end;
    const auto last = holes.begin() + loop.steps[i].first;
    if (first != last && std::find(first, last + 1, true) == last + 1) ++rounds;
  }
  // Those that the windows missed are taken to be as long.
  return rounds > 1 ? rounds * loop.step_count() / static_cast<double>(loop.steps.size()) : 1;
}

bool has_unlike_rounds(const Phase& phase, const Timeline& timeline, const Lane& lane) {
  const std::vector<Step>& steps = phase.loops.front().steps;
  std::map<timeline::Id, std::set<std::size_t>> rounds_by_kernel;
  std::size_t round = 0;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const std::uint32_t end = i + 1 < steps.size() ? steps[i + 1].first : steps[i].end;
    for (std::uint32_t position = steps[i].first; position < end; ++position) {
      const Operation& operation = timeline.operation_of(timeline.calls[lane.calls[position]]);
      if (operation.kind == CallKind::launch) rounds_by_kernel[operation.family].insert(round);
    }
    if (end != steps[i].end) ++round;
  }
  const auto in_one_round = std::ranges::count_if(
      rounds_by_kernel, [](const auto& each) { return each.second.size() == 1; });
  return round >= fewest_rounds_to_compare && 2 * in_one_round > std::ssize(rounds_by_kernel);
}

// The last round ends with what follows each of the others, or the first begins with it.
void widen_to_whole_rounds(Phase& phase, const Timeline& timeline, const Lane& lane,
                           const std::vector<Burst>& bursts) {
  const auto start_of = [&](const Burst& burst) {
    return timeline.calls[lane.calls[burst.first]].start_ns;
  };
  auto first = std::ranges::lower_bound(bursts, phase.start_ns, {}, start_of);
  auto end = std::ranges::lower_bound(bursts, phase.end_ns, {}, start_of);
  std::unordered_set<std::uint64_t> between_rounds;
  const std::vector<Step>& steps = phase.loops.front().steps;
  for (const Burst& burst : std::span{first, end}) {
    const auto step = std::ranges::upper_bound(steps, burst.first, {}, &Step::end);
    if (step == steps.end() || step->first > burst.first)
      between_rounds.insert(burst.exact_until_wait);
  }
  for (; end != bursts.end() && !end->follows_a_hole; ++end) {
    if (!between_rounds.contains(end->exact_until_wait)) break;
    phase.end_ns = timeline.calls[lane.calls[end->end_of_wait - 1]].end_ns;
  }
  while (first != bursts.begin() && first != bursts.end() && !first->follows_a_hole &&
         between_rounds.contains(std::prev(first)->exact_until_wait))
    phase.start_ns = start_of(*--first);
}

bool overlaps(const Loop& loop, const Phase& phase) {
  const auto common_ns =
      static_cast<double>(std::min(phase.end_ns, loop.end_ns()) - loop.start_ns());
  const auto own_ns = static_cast<double>(loop.end_ns() - loop.start_ns());
  return common_ns > least_overlap_of_a_phase * std::min(own_ns, phase.ns());
}

std::vector<Phase> phases_of(const Timeline& timeline, const Lane& lane) {
  const std::vector<Burst> bursts = bursts_of(timeline, lane);
  std::vector<Loop> loops = find_loops(timeline, lane, bursts);
  add_counted_steps(timeline, loops);
  std::ranges::sort(loops, {}, &Loop::start_ns);
  std::vector<Phase> phases;
  for (Loop& loop : loops) {
    if (phases.empty() || !overlaps(loop, phases.back())) phases.push_back({loop.start_ns()});
    phases.back().end_ns = std::max(phases.back().end_ns, loop.end_ns());
    phases.back().loops.push_back(std::move(loop));
  }
  const std::vector<bool> holes = holes_before(timeline, lane);
  for (std::size_t i = 0; i < phases.size(); ++i) {
    Phase& phase = phases[i];
    std::ranges::stable_sort(phase.loops, std::greater{}, &Loop::total_ns);
    const double least_ns = least_share_to_count * phase.loops.front().total_ns();
    const auto counted = std::ranges::max_element(phase.loops, {}, [&](const Loop& loop) {
      return loop.total_ns() >= least_ns ? loop.step_count() : 0;
    });
    std::rotate(phase.loops.begin(), counted, counted + 1);
    if (!phase.loops.front().is_irregular) phase.rounds = rounds_of(phase.loops.front(), holes);
    if (phase.rounds > 1) {
      phase.has_unlike_rounds = has_unlike_rounds(phase, timeline, lane);
      widen_to_whole_rounds(phase, timeline, lane, bursts);
    }
    if (i > 0) phase.start_ns = std::max(phase.start_ns, phases[i - 1].end_ns);
    if (i + 1 < phases.size()) phase.end_ns = std::min(phase.end_ns, phases[i + 1].start_ns);
  }
  return phases;
}

void choose_main_phases(RunShape& shape) {
  const std::vector<Phase>& phases = shape.phases;
  const auto longest = std::ranges::max_element(phases, {}, &Phase::repeating_ns);
  const auto adjoins = [&](const Phase& phase, Time pause_ns, double least_share) {
    return phase.repeating_ns() >= least_share * longest->repeating_ns() &&
           static_cast<double>(pause_ns) <= longest_pause_between * phase.ns();
  };
  auto first = longest;
  auto last = longest;
  while (first != phases.begin() &&
         adjoins(first[-1], first->start_ns - first[-1].end_ns, least_share_before))
    --first;
  while (last + 1 != phases.end() &&
         adjoins(last[1], last[1].start_ns - last->end_ns, least_share_after))
    ++last;
  shape.first_phase = static_cast<std::size_t>(first - phases.begin());
  shape.end_phase = static_cast<std::size_t>(last - phases.begin()) + 1;
  shape.start_ns = first->start_ns;
  shape.end_ns = last->end_ns;
}

double waiting_outside(const RunShape& shape, const Timeline& timeline) {
  double total_ns = 0;
  for (const timeline::Call& call : timeline.calls) {
    const Operation& operation = timeline.operation_of(call);
    if (operation.kind != CallKind::wait && operation.direction != Direction::to_host) continue;
    const Time before_ns = std::min(call.end_ns, shape.start_ns) - call.start_ns;
    const Time after_ns = call.end_ns - std::max(call.start_ns, shape.end_ns);
    total_ns += weight_of_earlier_waits * static_cast<double>(std::max<Time>(0, before_ns)) +
                static_cast<double>(std::max<Time>(0, after_ns));
  }
  return total_ns;
}

void take_all_work(RunShape& shape, const Timeline& timeline) {
  shape.first_phase = shape.end_phase = 0;
  shape.start_ns = shape.end_ns = 0;
  for (const timeline::Call& call : timeline.calls) {
    const CallKind kind = timeline.operation_of(call).kind;
    if (shape.start_ns == 0 && queues_work(kind)) shape.start_ns = shape.end_ns = call.start_ns;
    if (shape.start_ns != 0 && (queues_work(kind) || kind == CallKind::wait))
      shape.end_ns = std::max(shape.end_ns, call.end_ns);
  }
  for (const timeline::Tick& tick : timeline.ticks) {
    if (shape.start_ns != 0 && !tick.is_logged)
      shape.end_ns = std::max(shape.end_ns, tick.last_call_ns);
  }
}

// Whoever turns a profiler on around work with no loop has most often chosen one step.
void take_as_one_step(RunShape& shape, const Timeline& timeline) {
  const std::optional<Loop> loop = one_step(timeline, shape.lane, shape.start_ns, shape.end_ns);
  if (!loop) return;
  shape.start_ns = loop->start_ns();
  shape.end_ns = loop->end_ns();
  shape.phases = {{shape.start_ns, shape.end_ns, {*loop}}};
  shape.end_phase = 1;
}

}  // namespace

bool Phase::counts_rounds() const {
  double in_loops_ns = 0;
  for (const Loop& loop : loops) in_loops_ns += loop.total_ns();
  return rounds >= 2 && 2 * in_loops_ns < ns();
}

double RunShape::step_count() const {
  double count = 0;
  for (const Phase& phase : main_phases())
    count += phase.counts_rounds() ? phase.rounds : phase.loops.front().step_count();
  return count;
}

const Loop* RunShape::main_loop() const {
  const Loop* longest = nullptr;
  for (const Phase& phase : main_phases()) {
    const Loop& own = phase.loops.front();
    if (longest == nullptr || own.total_ns() > longest->total_ns()) longest = &own;
  }
  return longest;
}

RunShape shape_of(const Timeline& timeline) {
  RunShape shape{.lane = busiest_lane(timeline)};
  shape.phases = phases_of(timeline, shape.lane);
  if (!shape.phases.empty()) choose_main_phases(shape);
  const bool is_named_by_the_user = !timeline.process.step_range.empty();
  const bool is_minor = !is_named_by_the_user && waiting_outside(shape, timeline) > shape.ns();
  const bool was_chosen = timeline.profiler && timeline.profiler->has_a_chosen_window;
  const bool has_marks =
      std::ranges::count(timeline.operations, CallKind::step_start, &Operation::kind) > 0;
  const bool is_within_a_step = was_chosen && !has_marks && shape.main_loop() != nullptr &&
                                may_be_layers(*shape.main_loop(), timeline, shape.lane);
  if (shape.ns() > 0 && !is_minor && !is_within_a_step) return shape;
  take_all_work(shape, timeline);
  if (was_chosen) take_as_one_step(shape, timeline);
  return shape;
}

}  // namespace launchbench::steps

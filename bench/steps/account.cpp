#include "steps/account.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "core/statistics.hpp"

namespace launchbench::steps {
namespace {

using timeline::Tick;
using timeline::Timeline;

constexpr double slow_factor = 2;
constexpr std::size_t fewest_neighbours = 32;
constexpr std::size_t parts_of_a_loop = 10;
// Of the whole loop's time. A shorter one is only a part of what lies around that.
constexpr double least_share_of_another_loop = 0.1;

double median_of(std::span<const double> values) {
  return median({values.begin(), values.end()});
}

// The windows of a long run can miss its rare stalls. So the time of slow steps is what the others
// leave of the whole.
void add_slow_steps(const std::vector<double>& times, LoopFigures& figures) {
  const std::vector<std::size_t> usual_steps = usual_step_around_each(times);
  double slow = 0;
  double usual_ns = 0;
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (is_slow(times[i], times[usual_steps[i]])) {
      ++slow;
    } else {
      usual_ns += times[i];
    }
  }
  const double scale = figures.steps / static_cast<double>(times.size());
  figures.slow_steps = slow * scale;
  figures.slow_share = std::max(0.0, 1 - usual_ns * scale / std::max(1.0, figures.ns));
}

std::vector<double> batch_means_of(std::span<const double> times) {
  const std::size_t batches = std::min(times.size(), parts_of_a_loop);
  std::vector<double> means;
  for (std::size_t batch = 0; batch < batches; ++batch) {
    const std::size_t first = batch * times.size() / batches;
    const auto own = times.subspan(first, (batch + 1) * times.size() / batches - first);
    means.push_back(std::reduce(own.begin(), own.end()) / static_cast<double>(own.size()));
  }
  return means;
}

Time first_use_of_its_kernels(const Timeline& timeline, const RunShape& shape) {
  const Loop* const loop = shape.main_loop();
  if (loop == nullptr) return shape.start_ns;
  std::unordered_set<timeline::Id> families;
  const Step& step = loop->steps.back();
  for (std::uint32_t position = step.first; position < step.end; ++position) {
    const Operation& operation = timeline.operation_of(timeline.calls[shape.lane.calls[position]]);
    if (operation.kind == CallKind::launch || operation.kind == CallKind::graph)
      families.insert(operation.family);
  }
  const auto first = std::ranges::find_if(timeline.calls, [&](const timeline::Call& call) {
    return call.start_ns >= shape.start_ns || families.contains(timeline.operation_of(call).family);
  });
  return first == timeline.calls.end() ? shape.start_ns : std::min(first->start_ns, shape.start_ns);
}

Time last_call_of(const Timeline& timeline) {
  Time last_ns = timeline.calls.empty() ? 0 : timeline.calls.back().end_ns;
  for (const Tick& tick : timeline.ticks) last_ns = std::max(last_ns, tick.last_call_ns);
  return last_ns;
}

class Account {
 public:
  explicit Account(const Timeline& timeline)
      : timeline_{timeline}, now_ns_{timeline.process.start_ns} {}

  void add_until(Time end_ns, Part part) {
    end_ns = std::min(end_ns, timeline_.end_ns);
    if (end_ns <= now_ns_) return;
    part.start_ns = static_cast<double>(now_ns_ - timeline_.process.start_ns);
    part.ns = static_cast<double>(end_ns - now_ns_);
    parts.push_back(std::move(part));
    now_ns_ = end_ns;
  }

  std::vector<Part> parts;

 private:
  const Timeline& timeline_;
  Time now_ns_;
};

}  // namespace

std::vector<std::size_t> usual_step_around_each(const std::vector<double>& times_ns) {
  const std::size_t parts =
      std::clamp<std::size_t>(times_ns.size() / fewest_neighbours, 1, 2 * parts_of_a_loop);
  std::vector<std::size_t> indices(times_ns.size());
  std::iota(indices.begin(), indices.end(), 0);
  for (std::size_t part = 0; part < parts && !indices.empty(); ++part) {
    const std::size_t first = part * indices.size() / parts;
    const auto own = std::span{indices}.subspan(first, (part + 1) * indices.size() / parts - first);
    const auto middle = own.begin() + std::ssize(own) / 2;
    std::ranges::nth_element(own, middle, {}, [&](std::size_t i) { return times_ns[i]; });
    std::ranges::fill(own, std::size_t{*middle});
  }
  return indices;
}

bool is_slow(double ns, double usual_ns) {
  return ns > slow_factor * usual_ns;
}

LoopFigures figures_of(const Loop& loop) {
  std::vector<double> times;
  std::vector<double> calls;
  for (const Step& step : loop.steps) {
    times.push_back(step.ns());
    calls.push_back(step.end - step.first);
  }
  const std::vector<double> ordered = sorted(times);
  const std::size_t tenth = std::max<std::size_t>(1, times.size() / parts_of_a_loop);
  LoopFigures figures{.steps = loop.step_count(),
                      .ns = loop.total_ns(),
                      .mean_ns = loop.total_ns() / loop.step_count(),
                      .p10_ns = quantile(ordered, 0.1),
                      .median_ns = quantile(ordered, 0.5),
                      .p90_ns = quantile(ordered, 0.9),
                      .drift = median_of(std::span{times}.last(tenth)) /
                               std::max(1.0, median_of(std::span{times}.first(tenth))),
                      .calls_in_a_step = median(calls),
                      .is_irregular = loop.is_irregular,
                      .runs_ahead = loop.runs_ahead};
  if (loop.runs_ahead) return figures;
  add_slow_steps(times, figures);
  figures.batch_means_ns = batch_means_of(times);
  return figures;
}

std::vector<Part> account_of(const Timeline& timeline, const RunShape& shape) {
  Account account{timeline};
  const std::vector<Tick>& ticks = timeline.ticks;
  const Time watched_from_ns = ticks.empty() ? timeline.end_ns : ticks.front().start_ns;
  if (timeline.is_delayed || (ticks.empty() && timeline.calls.empty()))
    account.add_until(watched_from_ns, {PartKind::not_watched});

  const bool is_a_trace = timeline.profiler.has_value();
  const PartKind opening = is_a_trace ? PartKind::before : PartKind::start_up;
  const Time warm_up_ns = is_a_trace ? shape.start_ns : first_use_of_its_kernels(timeline, shape);
  const auto add_pause_until = [&](Time end_ns) {
    account.add_until(std::min(end_ns, warm_up_ns), {opening});
    account.add_until(std::min(end_ns, shape.start_ns), {PartKind::warm_up});
    if (shape.main_phases().empty())
      account.add_until(std::min(end_ns, shape.end_ns), {.kind = PartKind::work, .is_main = true});
    account.add_until(end_ns, {.kind = PartKind::between, .is_main = end_ns <= shape.end_ns});
  };
  for (std::size_t i = 0; i < shape.phases.size(); ++i) {
    const Phase& phase = shape.phases[i];
    const bool is_main = i >= shape.first_phase && i < shape.end_phase;
    if (!is_main && phase.ns() < least_share_of_another_loop * shape.ns()) continue;
    add_pause_until(phase.start_ns);
    Part part{.is_main = is_main, .rounds = phase.rounds};
    for (const Loop& loop : phase.loops) part.loops.push_back(figures_of(loop));
    account.add_until(phase.end_ns, std::move(part));
  }
  add_pause_until(shape.end_ns);
  const bool has_work = shape.end_ns > 0;
  const bool ends_with_its_calls = !is_a_trace && (has_work || timeline.is_cut_off);
  account.add_until(ends_with_its_calls ? last_call_of(timeline) : timeline.end_ns,
                    {has_work ? PartKind::after : opening});
  if (timeline.is_cut_off && !ticks.empty())
    account.add_until(ticks.back().end_ns, {PartKind::after});
  const PartKind last = has_work ? PartKind::exit : PartKind::start_up;
  account.add_until(timeline.end_ns, {timeline.is_cut_off ? PartKind::not_watched : last});
  return std::move(account.parts);
}

std::optional<double> cpu_share_in(const Timeline& timeline, Time start_ns, Time end_ns) {
  double cpu_ns = 0;
  double wall_ns = 0;
  for (const Tick& tick : timeline.ticks) {
    // Start-up keeps several cores busy, so a tick that is mostly outside does not count.
    const Time inside_ns = std::min(end_ns, tick.end_ns) - std::max(start_ns, tick.start_ns);
    if (2 * inside_ns <= tick.end_ns - tick.start_ns) continue;
    cpu_ns += static_cast<double>(tick.cpu_ns);
    wall_ns += static_cast<double>(tick.end_ns - tick.start_ns);
  }
  return wall_ns > 0 ? std::optional{cpu_ns / wall_ns} : std::nullopt;
}

}  // namespace launchbench::steps

#include "advise/gpu_use.hpp"

#include <fmt/format.h>

#include <utility>

#include "advise/breakdown.hpp"
#include "advise/kernel_table.hpp"
#include "advise/line_table.hpp"
#include "advise/wording.hpp"
#include "base/launch_bound.hpp"
#include "timeline/reading.hpp"

namespace launchbench::advise {
namespace {

constexpr double busy_share_when_gpu_bound = 0.8;
constexpr std::size_t most_calls_drawn = 20'000;

using steps::BusyTime;

// A trace has each node of a graph, and so the pauses between them too.
std::vector<steps::GpuIntervals> intervals_in(const Baseline& baseline, const Played& played) {
  const timeline::Timeline& timeline = baseline.timeline;
  std::vector<steps::GpuIntervals> gpus(timeline.gpus.size());
  for (std::size_t id = 0; id < played.times.size(); ++id) {
    const Action& action = baseline.graph.actions[id];
    if (action.work_ns <= 0) continue;
    const ActionTimes& times = played.times[id];
    const auto nodes = timeline::spans_of(timeline, *action.call);
    if (nodes.empty() || action.operation->nodes.empty()) {
      gpus[action.gpu].add(*action.operation, times.start_ns, times.end_ns);
      continue;
    }
    const timeline::Time first_ns = std::ranges::min(nodes, {}, &timeline::Span::start_ns).start_ns;
    const auto as_played = [&](timeline::Time ns) {
      return times.start_ns + static_cast<double>(ns - first_ns);
    };
    for (const timeline::Span& node : nodes) {
      gpus[action.gpu].add(timeline.operations[node.operation], as_played(node.start_ns),
                           as_played(node.end_ns));
    }
  }
  return gpus;
}

// Where a trace's work or wait was held up although nothing ran.
BusyTime::Intervals unseen_work_in(const Baseline& baseline, const Played& played) {
  const timeline::Timeline& timeline = baseline.timeline;
  if (timeline.spans.empty()) return {};
  BusyTime::Intervals all_work;
  for (const timeline::Span& span : timeline.spans)
    all_work.emplace_back(span.start_ns, span.end_ns);
  const BusyTime as_traced{std::move(all_work)};
  BusyTime::Intervals unseen;
  for (std::size_t id = 0; id < played.times.size(); ++id) {
    const Action& action = baseline.graph.actions[id];
    const ActionTimes& times = played.times[id];
    if (action.unexplained_ns > 0)
      unseen.emplace_back(times.end_ns - action.unexplained_ns, times.end_ns);
    if (action.held_ns <= 0) continue;
    const auto spans = timeline::spans_of(timeline, *action.call);
    const auto start_ns =
        static_cast<double>(std::ranges::min(spans, {}, &timeline::Span::start_ns).start_ns);
    unseen.emplace_back(times.start_ns - as_traced.idle_in(start_ns - action.held_ns, start_ns),
                        times.start_ns);
  }
  return unseen;
}

// By the weights of the actions during which the GPU works.
double weighted_busy_ns(const DependencyGraph& graph, const Played& played, const BusyTime& busy) {
  double total_ns = 0;
  double before_ns = 0;
  for (std::size_t id = 0; id < graph.actions.size(); ++id) {
    const bool is_last = id + 1 == graph.actions.size();
    const double now_ns = is_last ? busy.total_ns() : busy.until(played.times[id].returned_ns);
    total_ns += graph.actions[id].weight * (now_ns - before_ns);
    before_ns = now_ns;
  }
  return total_ns;
}

// What the play lacks is the observer's time, and stalls between the windows of a long run.
void fit_into(double all_ns, std::map<IdleCause, double>& idle_ns) {
  double played_ns = 0;
  for (const auto& [cause, ns] : idle_ns) played_ns += ns;
  if (played_ns <= std::max(0.0, all_ns)) {
    idle_ns[IdleCause::host_work] += std::max(0.0, all_ns - played_ns);
    return;
  }
  for (auto& [cause, ns] : idle_ns) ns *= std::max(0.0, all_ns) / played_ns;
}

IdleCause cause_in(const Action& action) {
  switch (action.kind()) {
    case CallKind::wait: return IdleCause::waits;
    case CallKind::copy:
      return action.engine == Engine::compute ? IdleCause::launches : IdleCause::copies;
    case CallKind::allocate:
    case CallKind::free: return IdleCause::allocations;
    default: return IdleCause::launches;
  }
}

IdleTimes idle_times(const Baseline& baseline, const Played& played, const BusyTime& busy) {
  const DependencyGraph& graph = baseline.graph;
  // By the name of a gap, and by the family of the call that is in or after it.
  std::map<std::tuple<IdleCause, Id, Id>, double> by_id;
  double now_ns = 0;
  for (std::size_t id = 0; id < graph.actions.size(); ++id) {
    const Action& action = graph.actions[id];
    const ActionTimes& times = played.times[id];
    const auto idle_in = [&](double start_ns, double end_ns) {
      return action.weight * busy.idle_in(start_ns, end_ns);
    };
    const auto add = [&](IdleCause cause, Id gap_name, double ns) {
      const bool needs_no_call = cause == IdleCause::launches || gap_name != 0;
      if (ns > 0) by_id[{cause, gap_name, needs_no_call ? 0 : action.operation->family}] += ns;
    };
    const auto add_named = [&](IdleCause cause, double ns) {
      graph.for_each_gap_name(action, [&](Id name, double part) { add(cause, name, part * ns); });
    };
    if (action.gap_ns > 0) {
      const double share = idle_in(now_ns, times.called_ns) / action.gap_ns;
      const double dispatch_ns = action.dispatch_ns + action.profiler_ns;
      add(IdleCause::launches, 0, share * (dispatch_ns - action.fetching_ns));
      add(IdleCause::waits, action.fetching_name, share * action.fetching_ns);
      add_named(IdleCause::input, share * action.awaiting_ns);
      add_named(IdleCause::sleep, share * action.sleeping_ns);
      add_named(IdleCause::host_work,
                share * (action.gap_ns - dispatch_ns - action.awaiting_ns - action.sleeping_ns));
    }
    // Until the work that a wait is for has ended, the GPU idles only between two launches.
    const double work_ends_ns = times.end_ns - action.unexplained_ns;
    const double own_from_ns =
        action.blocks && action.work_ns == 0
            ? std::max(times.called_ns, std::min(work_ends_ns, times.returned_ns))
            : times.called_ns;
    add(IdleCause::launches, 0, idle_in(times.called_ns, own_from_ns));
    add(cause_in(action), 0, idle_in(own_from_ns, times.returned_ns));
    now_ns = times.returned_ns;
  }
  IdleTimes by_name;
  for (const auto& [key, ns] : by_id) {
    const auto [cause, gap_name, family] = key;
    const Operation& call = baseline.timeline.operations[family];
    by_name[{cause, gap_name != 0 ? graph.gap_names[gap_name] : name_of_idling(cause, call)}] += ns;
  }
  return by_name;
}

// A profiler's cost lies in the launches that it slows.
void set_the_profiler_apart(Findings& findings) {
  const double ns = std::min(findings.profiler_share * findings.step_ns(),
                             findings.idle_behind(IdleCause::launches));
  if (ns <= 0) return;
  findings.idle_ns[IdleCause::launches] -= ns;
  findings.idle_ns[IdleCause::profiler] = ns;
}

bool is_mostly_the_loader(double host_work_ns, const Findings& findings) {
  const auto loader = std::ranges::find(findings.breakdown, loader_name, &StepPart::name);
  return loader != findings.breakdown.end() && 2 * loader->ns > host_work_ns;
}

Bound bound_of(const Findings& findings, double copying_ns) {
  std::map<IdleCause, double> causes = findings.idle_ns;
  const double busy_ns =
      findings.busy_ns[findings.main_gpu] + std::exchange(causes[IdleCause::other_gpus], 0);
  // The profiler's cost is only an estimate, so the verdict counts on the least of it.
  const double step_ns = findings.step_ns() * (1 - findings.profiler_share_range.low);
  causes.erase(IdleCause::profiler);
  if (busy_ns - copying_ns >= busy_share_when_gpu_bound * step_ns) return Bound::gpu;
  if (findings.feeding.sets_the_pace) return Bound::input;
  causes[IdleCause::copies] += copying_ns;
  const auto [cause, ns] =
      *std::ranges::max_element(causes, {}, [](const auto& each) { return each.second; });
  switch (cause) {
    case IdleCause::launches:
      return is_launch_bound(busy_ns + ns, busy_ns) ? Bound::launch : Bound::mostly_gpu;
    case IdleCause::host_work:
      return is_mostly_the_loader(ns, findings) ? Bound::input : Bound::host;
    case IdleCause::input: return Bound::input;
    case IdleCause::sleep: return Bound::idle;
    case IdleCause::waits: return Bound::waits;
    case IdleCause::copies: return Bound::copies;
    case IdleCause::communication: return Bound::communication;
    case IdleCause::unseen_work: return Bound::unseen_work;
    default: return Bound::allocations;
  }
}

}  // namespace

void add_gpu_use(const Baseline& baseline, const Played& played, double logged_steps,
                 Findings& findings) {
  const DependencyGraph& graph = baseline.graph;
  const auto in_a_step = [&](const BusyTime& busy) {
    return weighted_busy_ns(graph, played, busy) / logged_steps;
  };
  std::vector<steps::GpuIntervals> gpus = intervals_in(baseline, played);
  if (gpus.empty()) return;
  BusyTime::Intervals of_all_gpus;
  std::vector<double> exposed_ns;
  for (steps::GpuIntervals& gpu : gpus) {
    of_all_gpus.insert(of_all_gpus.end(), gpu.all.begin(), gpu.all.end());
    const bool communicates = gpu.kernels.size() > gpu.computing.size();
    exposed_ns.push_back(communicates ? in_a_step(BusyTime{std::move(gpu.kernels)}) -
                                            in_a_step(BusyTime{std::move(gpu.computing)})
                                      : 0);
    findings.busy_ns.push_back(in_a_step(BusyTime{std::move(gpu.all)}) - exposed_ns.back());
  }
  const BusyTime of_any_gpu{of_all_gpus};
  std::ranges::copy(unseen_work_in(baseline, played), std::back_inserter(of_all_gpus));
  const BusyTime with_unseen_work{std::move(of_all_gpus)};
  const auto busiest = std::ranges::max_element(findings.busy_ns);
  findings.main_gpu = static_cast<Id>(busiest - findings.busy_ns.begin());
  const double occupied_ns = *busiest + exposed_ns[findings.main_gpu];
  // Nothing takes longer than the step, whatever error the samples have.
  const double scale = findings.step_ns() / std::max(findings.step_ns(), occupied_ns);
  for (double& ns : findings.busy_ns) ns *= scale;

  const IdleTimes idle = idle_times(baseline, played, with_unseen_work);
  if (const double ns = with_unseen_work.total_ns() - of_any_gpu.total_ns(); ns > 0)
    findings.idle_ns[IdleCause::unseen_work] = ns / logged_steps;
  for (const auto& [key, ns] : idle) findings.idle_ns[key.first] += ns / logged_steps;
  if (gpus.size() > 1)
    findings.idle_ns[IdleCause::other_gpus] = in_a_step(of_any_gpu) - occupied_ns;
  fit_into(findings.step_ns() - scale * occupied_ns, findings.idle_ns);
  if (exposed_ns[findings.main_gpu] > 0)
    findings.idle_ns[IdleCause::communication] = scale * exposed_ns[findings.main_gpu];

  double computing_ns = 0;
  double copying_ns = 0;
  for (const Action& action : graph.actions) {
    if (action.gpu == findings.main_gpu && !action.operation->communicates())
      (action.engine == Engine::compute ? computing_ns : copying_ns) +=
          scale * action.weight * action.work_ns / logged_steps;
  }
  // Copies that run beside kernels cost nothing.
  copying_ns = std::clamp(findings.busy_ns[findings.main_gpu] - computing_ns, 0.0, copying_ns);
  findings.kernels = kernels_in_a_step(baseline, findings.origins, logged_steps, scale);
  findings.lines = lines_in_a_step(baseline, findings.origins, logged_steps, scale);
  for (const KernelUse& use : findings.kernels) {
    if (use.gpu == findings.main_gpu && use.operation->communicates())
      findings.communication_ns += use.ns.value_or(0);
  }
  add_breakdown(baseline, idle, logged_steps, findings);
  set_the_profiler_apart(findings);
  findings.bound = bound_of(findings, copying_ns);
}

std::vector<TraceEvent> typical_step(const Baseline& baseline, const Played& played,
                                     const std::vector<Origin>& origins, const steps::Loop* loop) {
  const DependencyGraph& graph = baseline.graph;
  std::vector<StepActions> own;
  std::ranges::copy_if(graph.steps, std::back_inserter(own),
                       [&](const StepActions& each) { return each.loop == loop; });
  StepActions step{0, static_cast<ActionId>(graph.actions.size())};
  if (!own.empty()) {
    const auto middle = own.begin() + static_cast<std::ptrdiff_t>(own.size() / 2);
    std::ranges::nth_element(own, middle, {},
                             [](const StepActions& each) { return each.step->ns(); });
    step = *middle;
  }
  const bool has_several_threads = launching_threads(graph).size() > 1;
  std::vector<TraceEvent> events;
  const auto whole = [](double ns) { return static_cast<std::int64_t>(ns); };
  for (ActionId id = step.first;
       id < std::min<std::size_t>(step.end, step.first + most_calls_drawn); ++id) {
    const Action& action = graph.actions[id];
    const ActionTimes& times = played.times[id];
    const std::uint32_t correlation = id - step.first + 1;
    const timeline::Frame line = line_of(baseline.timeline.sites[origins[id].site]);
    const std::string site = line.function.empty() ? "" : site_in_words(line);
    if (action.is_on_the_lane) {
      const std::string track = has_several_threads
                                    ? fmt::format("CUDA API, thread {}", action.call->thread)
                                    : "CUDA API";
      events.push_back({action.operation->api, "api", track, whole(times.called_ns),
                        whole(times.returned_ns), correlation, site});
    }
    if (action.work_ns <= 0) continue;
    const std::string gpu = baseline.timeline.gpus.size() > 1
                                ? fmt::format("GPU {}", baseline.timeline.gpus[action.gpu].ordinal)
                                : "GPU";
    events.push_back({name_of_work(*action.operation), "gpu",
                      fmt::format("{} stream {}", gpu, action.call->stream), whole(times.start_ns),
                      whole(times.end_ns), correlation, site});
  }
  return events;
}

}  // namespace launchbench::advise

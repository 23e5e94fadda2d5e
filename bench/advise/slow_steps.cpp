#include "advise/slow_steps.hpp"

#include <array>
#include <numeric>

#include "advise/clocks.hpp"
#include "advise/launchers.hpp"
#include "advise/wording.hpp"
#include "core/text.hpp"

namespace launchbench::advise {
namespace {

using timeline::Frame;
using timeline::ThreadState;

constexpr std::size_t most_slow_steps_kept = 200;
// Other programs on the host hold any step up by less than this now and then.
constexpr double least_excess_ns = 200e3;
constexpr double least_share_of_the_excess = 0.25;
constexpr double least_share_of_a_clue = 0.1;
constexpr double least_share_of_the_clock = 0.5;
// The clock is read ten times a second.
constexpr timeline::Time age_of_a_reading_ns = 55'000'000;

// What a thread is doing, by the file of Python that it is in.
struct Clue {
  std::string_view path;
  SlowCause cause;
};
constexpr auto clues = std::to_array<Clue>({
    {"/utils/data/", SlowCause::input},
    {"/multiprocessing/", SlowCause::input},
    {"/torch/serialization.py", SlowCause::checkpoint},
    {"/distributed/checkpoint/", SlowCause::checkpoint},
    {"/safetensors/", SlowCause::checkpoint},
    {"/orbax/", SlowCause::checkpoint},
    {"/pickle.py", SlowCause::checkpoint},
    {"/torch/_dynamo/", SlowCause::compilation},
    {"/torch/_inductor/", SlowCause::compilation},
    {"/torch/fx/", SlowCause::compilation},
    {"/triton/compiler/", SlowCause::compilation},
    {"/triton/backends/", SlowCause::compilation},
    {"/jax/_src/compiler.py", SlowCause::compilation},
    {"/cupy/cuda/compiler.py", SlowCause::compilation},
    {"/numba/core/", SlowCause::compilation},
});

bool is_in_a_library(const timeline::Site& site) {
  return !site.empty() && timeline::is_installed(site.front().file);
}

std::optional<SlowCause> clue_in(const timeline::Site& site) {
  const auto* const clue = std::ranges::find_if(clues, [&](const Clue& each) {
    return is_in_a_library(site) && contains(site.front().file, each.path);
  });
  return clue != clues.end() ? std::optional{clue->cause} : std::nullopt;
}

// A compiler or a loader spends much of its time in Python's own library, as while it waits for a
// child process. So a line that is often found in one of them is taken to be there then too.
std::map<Frame, SlowCause> clues_by_line(const timeline::Timeline& timeline) {
  std::map<Frame, double> in_libraries;
  std::map<std::pair<Frame, SlowCause>, double> with_a_clue;
  for (const timeline::HostSample& sample : timeline.samples) {
    const timeline::Site& site = timeline.sites[sample.site];
    if (!is_in_a_library(site)) continue;
    ++in_libraries[line_of(site)];
    if (const auto clue = clue_in(site)) ++with_a_clue[{line_of(site), *clue}];
  }
  std::map<Frame, SlowCause> by_line;
  for (const auto& [key, samples] : with_a_clue) {
    if (samples >= least_share_of_a_clue * in_libraries[key.first]) by_line.insert(key);
  }
  return by_line;
}

double call_ns_of(const Action& action) {
  return action.is_on_the_lane ? static_cast<double>(action.call->end_ns - action.call->start_ns)
                               : 0;
}

// A step, with whatever came between it and the step before.
struct Stretch {
  ActionId first{0};
  ActionId end{0};
  double ns{0};
};

using Cause = std::pair<SlowCause, Frame>;

// A deep stack that changes quickly, as a compiler's does, is often read only in part. So the
// cause is picked first, and then a known line of it.
Cause commonest(const std::map<Cause, int>& samples) {
  std::map<SlowCause, int> by_kind;
  for (const auto& [cause, count] : samples) by_kind[cause.first] += count;
  const auto count_of = [](const auto& each) { return each.second; };
  const SlowCause kind = std::ranges::max_element(by_kind, {}, count_of)->first;
  const auto rank = [&](const auto& each) {
    return std::tuple{each.first.first == kind, each.first.second != Frame{}, each.second};
  };
  return std::ranges::max_element(samples, {}, rank)->first;
}

// What is usual in the steps of one loop, for each family of calls.
struct Usual {
  double in_a_step{0};
  double gaps_ns{0};  ///< In all of a step's such calls.
  double calls_ns{0};
  double work_ns{0};
};

class LoopExplainer {
 public:
  LoopExplainer(const Baseline& baseline, const std::vector<Origin>& origins)
      : timeline_{baseline.timeline},
        graph_{baseline.graph},
        origins_{origins},
        threads_{launching_threads(baseline.graph)},
        clues_by_line_{clues_by_line(baseline.timeline)} {
    for (const timeline::Call& call : timeline_.calls)
      first_calls_ns_.try_emplace(timeline_.operation_of(call).family, call.start_ns);
  }

  // It is set beside a step of the usual length nearby.
  [[nodiscard]] Cause explain(const Stretch& slow, const Stretch& usual) const {
    const std::map<Id, Usual> own = tally(slow);
    std::map<Id, Usual> others = tally(usual);
    std::map<Cause, double> excess_ns;
    const Cause on_the_gpu = gpu_cause(slow, usual, own, others);
    const std::set<Frame> loading = lines_with_new_kernels(slow);
    for (const auto& [family, each] : own) {
      const ActionId in_a_gap = longest(slow, family, [](const Action& a) { return a.gap_ns; });
      const ActionId in_a_call = longest(slow, family, call_ns_of);
      const Usual& other = others[family];
      if (each.gaps_ns > other.gaps_ns) {
        Cause of_the_gap = gap_cause(in_a_gap);
        if (of_the_gap.first == SlowCause::host_work && loading.contains(of_the_gap.second))
          of_the_gap.first = SlowCause::loading;
        excess_ns[of_the_gap] += each.gaps_ns - other.gaps_ns;
      }
      const auto cause = call_cause(graph_.actions[in_a_call], other.in_a_step == 0);
      excess_ns[cause ? Cause{*cause, line_at(in_a_call)} : on_the_gpu] +=
          each.calls_ns - other.calls_ns;
    }
    return std::ranges::max_element(excess_ns, {}, [](const auto& each) { return each.second; })
        ->first;
  }

 private:
  [[nodiscard]] std::map<Id, Usual> tally(const Stretch& stretch) const {
    std::map<Id, Usual> families;
    for (ActionId id = stretch.first; id < stretch.end; ++id) {
      const Action& action = graph_.actions[id];
      Usual& family = families[action.operation->family];
      ++family.in_a_step;
      family.gaps_ns += action.gap_ns;
      family.calls_ns += call_ns_of(action);
      family.work_ns += action.work_ns;
    }
    return families;
  }

  template <class Length>
  [[nodiscard]] ActionId longest(const Stretch& stretch, Id family, const Length& length_of) const {
    ActionId best = no_action;
    for (ActionId id = stretch.first; id < stretch.end; ++id) {
      const Action& action = graph_.actions[id];
      if (action.operation->family != family) continue;
      if (best == no_action || length_of(action) > length_of(graph_.actions[best])) best = id;
    }
    return best;
  }

  [[nodiscard]] std::span<const timeline::HostSample> samples_in(timeline::Time start_ns,
                                                                 timeline::Time end_ns) const {
    const auto from = [&](timeline::Time ns) {
      return std::ranges::lower_bound(timeline_.samples, ns, {}, &timeline::HostSample::at_ns);
    };
    return {from(start_ns), from(end_ns)};
  }

  // A rare call was seldom looked at, but a slow one has samples. A framework waits for its copy
  // in the next call.
  [[nodiscard]] Frame line_at(ActionId id) const {
    const Action& action = graph_.actions[id];
    const bool is_waited_for = action.kind() == CallKind::copy && id + 1 < graph_.actions.size() &&
                               graph_.actions[id + 1].kind() == CallKind::wait;
    const timeline::Time end_ns = graph_.actions[is_waited_for ? id + 1 : id].call->end_ns;
    const auto samples = samples_in(action.call->start_ns, end_ns);
    const bool asks_the_samples = detail_of(timeline_, action) == nullptr && !samples.empty();
    if (asks_the_samples) {
      const timeline::HostSample& middle = samples[samples.size() / 2];
      const timeline::Site& site = timeline_.sites[middle.site];
      if (middle.thread == action.call->thread && users_frame(site) != nullptr)
        return line_of(site);
    }
    return line_of(timeline_.sites[origins_[id].site]);
  }

  // The runtime loads a kernel's code, or compiles it, before the driver sees the first launch.
  [[nodiscard]] std::set<Frame> lines_with_new_kernels(const Stretch& stretch) const {
    std::set<Frame> lines;
    for (ActionId id = stretch.first; id < stretch.end; ++id) {
      const Action& action = graph_.actions[id];
      const bool is_new = first_calls_ns_.at(action.operation->family) == action.call->start_ns;
      if (action.kind() == CallKind::launch && is_new) lines.insert(line_at(id));
    }
    lines.erase(Frame{});
    return lines;
  }

  // Nothing for a call that only waited for the GPU.
  static std::optional<SlowCause> call_cause(const Action& action, bool is_new) {
    const CallKind kind = action.kind();
    if (kind == CallKind::allocate || kind == CallKind::free) return SlowCause::allocation;
    if (kind == CallKind::build) return SlowCause::graph_building;
    if (action.blocks) return std::nullopt;
    return is_new ? SlowCause::loading : SlowCause::slow_call;
  }

  // The work that grew most, if it accounts for much of the excess. A live run times only some
  // launches, so it may not show which of the usual kernels was slow.
  [[nodiscard]] Cause gpu_cause(const Stretch& slow, const Stretch& usual,
                                const std::map<Id, Usual>& own, std::map<Id, Usual>& others) const {
    const auto growth_ns = [&](const auto& each) {
      return each.second.work_ns - others[each.first].work_ns;
    };
    const auto grown = std::ranges::max_element(own, {}, growth_ns);
    if (growth_ns(*grown) < least_share_of_the_excess * (slow.ns - usual.ns))
      return slower_kernels(slow, usual);
    const ActionId id = longest(slow, grown->first, [](const Action& a) { return a.work_ns; });
    const Engine engine = graph_.actions[id].engine;
    if (engine == Engine::download) return {SlowCause::checkpoint, line_at(id)};
    if (engine == Engine::upload) return {SlowCause::upload, line_at(id)};
    if (grown->second.in_a_step > others[grown->first].in_a_step)
      return {SlowCause::more_work, line_at(id)};
    return slower_kernels(slow, usual);
  }

  // The clock is the cause if its fall accounts for much of the excess.
  [[nodiscard]] Cause slower_kernels(const Stretch& slow, const Stretch& usual) const {
    const timeline::Call& last = *graph_.actions[slow.end - 1].call;
    const timeline::Gpu& gpu = timeline_.gpus[timeline_.gpu_of(last)];
    const auto mhz_in = [&](const Stretch& stretch) {
      return mhz_between(gpu, graph_.actions[stretch.first].call->start_ns - age_of_a_reading_ns,
                         graph_.actions[stretch.end - 1].call->end_ns + age_of_a_reading_ns);
    };
    const auto slow_mhz = mhz_in(slow);
    const auto usual_mhz = mhz_in(usual);
    const double by_the_clock_ns =
        slow_mhz && usual_mhz ? usual.ns * (*usual_mhz / *slow_mhz - 1) : 0;
    const bool is_the_clock = by_the_clock_ns >= least_share_of_the_clock * (slow.ns - usual.ns);
    return {is_the_clock ? SlowCause::lower_clock : SlowCause::slower_gpu, {}};
  }

  [[nodiscard]] timeline::Time collecting_ns(timeline::Time start_ns, timeline::Time end_ns) const {
    timeline::Time total_ns = 0;
    const auto& all = timeline_.collections;
    auto each = std::ranges::lower_bound(all, start_ns, {}, &timeline::Collection::end_ns);
    for (; each != all.end() && each->start_ns < end_ns; ++each)
      total_ns += std::min(end_ns, each->end_ns) - std::max(start_ns, each->start_ns);
    return total_ns;
  }

  [[nodiscard]] SlowCause cause_of(const timeline::HostSample& sample) const {
    const timeline::Site& site = timeline_.sites[sample.site];
    if (const auto clue = clue_in(site)) return *clue;
    const auto of_its_line = clues_by_line_.find(line_of(site));
    if (is_in_a_library(site) && of_its_line != clues_by_line_.end()) return of_its_line->second;
    if (sample.state == ThreadState::awaiting) return SlowCause::input;
    return sample.state == ThreadState::sleeping ? SlowCause::sleep : SlowCause::host_work;
  }

  // By where the launching threads were found during that very gap.
  [[nodiscard]] Cause gap_cause(ActionId id) const {
    const Action& action = graph_.actions[id];
    const timeline::Time end_ns = action.call->start_ns;
    const timeline::Time start_ns = end_ns - static_cast<timeline::Time>(action.gap_ns);
    // It belongs to no line: whichever allocates next sets it off.
    if (2 * collecting_ns(start_ns, end_ns) > end_ns - start_ns)
      return {SlowCause::garbage_collection, {}};
    const bool has_a_readable_stack =
        std::ranges::any_of(samples_in(start_ns, end_ns), [&](const timeline::HostSample& each) {
          return each.thread == action.call->thread && each.site != 0;
        });
    std::map<Cause, int> samples;
    for (const timeline::HostSample& sample : samples_in(start_ns, end_ns)) {
      const timeline::Site& site = timeline_.sites[sample.site];
      // An idle thread of the framework's says nothing, nor does a stack that could not be read.
      const bool is_telling =
          !site.empty() || (sample.thread == action.call->thread && !has_a_readable_stack);
      if (!threads_.contains(sample.thread) || !is_telling) continue;
      ++samples[{cause_of(sample), users_frame(site) != nullptr ? line_of(site) : Frame{}}];
    }
    if (!samples.empty()) return commonest(samples);
    if (!timeline_.profiler) return {SlowCause::host_pause, {}};
    const bool is_loading = graph_.gap_names[action.gap_name] == loader_name;
    return {is_loading ? SlowCause::input : SlowCause::host_work,
            graph_.gap_lines[action.gap_name]};
  }

  const timeline::Timeline& timeline_;
  const DependencyGraph& graph_;
  const std::vector<Origin>& origins_;
  std::set<timeline::ThreadId> threads_;
  std::map<Frame, SlowCause> clues_by_line_;
  std::map<Id, timeline::Time> first_calls_ns_;  // By family.
};

// Where loops take turns, what lies before a step is the other loop, and no part of it.
std::map<const steps::Loop*, std::vector<Stretch>> stretches_of(const DependencyGraph& graph) {
  std::map<const steps::Loop*, std::vector<Stretch>> by_loop;
  const StepActions* before = nullptr;
  for (const StepActions& step : graph.steps) {
    const bool follows_its_own = before != nullptr && before->loop == step.loop;
    Stretch stretch{follows_its_own ? std::min(before->end, step.first) : step.first, step.end};
    for (ActionId id = stretch.first; id < stretch.end; ++id)
      stretch.ns += graph.actions[id].gap_ns + call_ns_of(graph.actions[id]);
    // Only the mean of such steps says how long one takes.
    if (!step.loop->runs_ahead && !step.loop->is_irregular) by_loop[step.loop].push_back(stretch);
    before = &step;
  }
  return by_loop;
}

}  // namespace

void add_slow_steps(const Baseline& baseline, Findings& findings) {
  const DependencyGraph& graph = baseline.graph;
  const LoopExplainer explainer{baseline, findings.origins};
  std::map<Cause, SlowSteps> by_cause;
  for (const auto& [loop, stretches] : stretches_of(graph)) {
    std::vector<double> times_ns;
    for (const Stretch& stretch : stretches) times_ns.push_back(stretch.ns);
    const std::vector<std::size_t> usual_steps = steps::usual_step_around_each(times_ns);
    const double steps_for_each = loop->step_count() / static_cast<double>(stretches.size());
    for (std::size_t i = 0; i < stretches.size(); ++i) {
      const Stretch& own = stretches[i];
      const Stretch& usual = stretches[usual_steps[i]];
      if (!steps::is_slow(own.ns, usual.ns) || own.ns - usual.ns < least_excess_ns) continue;
      const auto [cause, line] = explainer.explain(own, usual);
      const Action& last = graph.actions[own.end - 1];
      const auto end_ns =
          static_cast<double>(last.call->end_ns - baseline.timeline.process.start_ns);
      findings.slow_steps.push_back({end_ns - own.ns, own.ns, cause, line});
      SlowSteps& all = by_cause.try_emplace({cause, line}, SlowSteps{cause, line}).first->second;
      all.count += last.weight * steps_for_each;
      all.excess_ns += last.weight * steps_for_each * (own.ns - usual.ns);
    }
  }
  for (const auto& [cause, all] : by_cause) findings.slow_causes.push_back(all);
  std::ranges::stable_sort(findings.slow_causes, std::greater{}, &SlowSteps::excess_ns);
  std::ranges::stable_sort(findings.slow_steps, std::greater{}, &SlowStep::ns);
  findings.slow_steps.resize(std::min(findings.slow_steps.size(), most_slow_steps_kept));
}

}  // namespace launchbench::advise

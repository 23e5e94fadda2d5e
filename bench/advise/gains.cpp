#include "advise/gains.hpp"

#include <cmath>

#include "advise/faster_kernels.hpp"
#include "advise/generation.hpp"
#include "advise/kernel_patterns.hpp"
#include "advise/overlap.hpp"
#include "advise/places.hpp"
#include "core/statistics.hpp"

namespace launchbench::advise {
namespace {

constexpr double least_gain = 1.05;
// A bound that is nearer than this to the prediction adds nothing to it.
constexpr double least_further_gain = 1.25;
// By how much a short kernel's time between events can be off.
constexpr double error_of_a_kernel_ns = 300;
constexpr double share_of_guesses_wrong = 0.25;

// A library may pick a kernel of another kind, and a product's shape is not known.
constexpr double uncertainty_of_other_kernels = 0.25;

bool shortens_kernels(ChangeKind kind) {
  return kind == ChangeKind::tf32 || kind == ChangeKind::half_precision ||
         kind == ChangeKind::fusion;
}

// For each action, and for the start, when the host and the GPU are done with all up to there. The
// host's time alone would not do, since a host that no longer waits runs far ahead.
std::vector<double> progress_of(const Played& played) {
  std::vector<double> done_ns{0};
  for (const ActionTimes& times : played.times)
    done_ns.push_back(std::max({done_ns.back(), times.returned_ns, times.end_ns}));
  return done_ns;
}

// What a change saves in the steps that were only counted, judged by the logged ones around them.
double saved_in_counted_steps(const DependencyGraph& graph, const Played& as_it_is,
                              const Played& as_changed) {
  const std::vector<double> now = progress_of(as_it_is);
  const std::vector<double> changed = progress_of(as_changed);
  const auto length = [](const std::vector<double>& done_ns, const StepActions& step) {
    return done_ns[step.end] - done_ns[step.first];
  };
  double saved_ns = 0;
  for (const auto& [counted, nearby] : graph.stretches) {
    std::vector<double> before_ns;
    for (const std::size_t index : nearby) before_ns.push_back(length(now, graph.steps[index]));
    std::ranges::sort(before_ns);
    // A change may move a stall from one step to the next, and only one of the two may be nearby.
    const double most_ns = std::max(1.0, 2 * quantile(before_ns, 0.5));
    double nearby_ns = 1;
    double saved_nearby_ns = 0;
    for (const std::size_t index : nearby) {
      const StepActions& step = graph.steps[index];
      nearby_ns += std::min(length(now, step), most_ns);
      saved_nearby_ns += std::clamp(length(now, step) - length(changed, step), -most_ns, most_ns);
    }
    // Steps that are slower than nearly all of those have stalls, which stay.
    const double without_stalls_ns = counted->steps * std::min(quantile(before_ns, 0.9), most_ns);
    saved_ns += std::min(counted->ns, without_stalls_ns) * saved_nearby_ns / nearby_ns;
  }
  return saved_ns;
}

std::optional<Change> capture_as_the_user_can(const Baseline& baseline, double logged_steps) {
  auto graphs = capture_graphs(baseline);
  const std::set<timeline::Frame> generating = lines_that_generate(baseline.timeline);
  if (!graphs || generating.empty()) return graphs;
  const std::vector<CallPlace> places = places_of(baseline, graphs->touched, logged_steps);
  const timeline::Frame line = places.empty() ? timeline::Frame{} : line_of(places.front().site);
  if (generating.contains(line)) return use_a_static_cache(baseline, line);
  return graphs;
}

class Judge {
 public:
  Judge(const Baseline& baseline, const Played& played, double logged_steps,
        const Uncertainty& uncertainty, Findings& findings)
      : baseline_{baseline},
        played_{played},
        logged_steps_{logged_steps},
        uncertainty_{uncertainty},
        findings_{findings},
        now_ns_{findings.unprofiled_step_ns()} {}

  void consider(std::optional<Change> change) {
    if (!change) return;
    const double played_ns = step_after(change->graph);
    const Feeding& feeding = findings_.feeding;
    int workers = feeding.workers;
    if (change->kind == ChangeKind::more_workers) {
      workers = workers_for(now_ns_ / played_ns, feeding, baseline_.timeline.process.cores);
      if (workers <= feeding.workers) return;
    }
    const double step_ns = std::max(played_ns, pace_of(workers));
    const bool is_graph = change->kind == ChangeKind::graph ||
                          change->kind == ChangeKind::graph_of_several_steps ||
                          change->kind == ChangeKind::static_cache;
    const auto at_best = is_graph ? graph_at_best(step_ns) : std::nullopt;
    if (now_ns_ < least_gain * step_ns) {
      if (at_best && at_best->first == BoundCondition::input_keeps_up)
        findings_.gain_if_input_kept_up = now_ns_ / at_best->second;
      return;
    }
    Advice advice{.kind = change->kind,
                  .step_ns = step_ns,
                  .at_best_ns = at_best,
                  .calls = static_cast<double>(change->touched.size()) / logged_steps_,
                  .workers = workers};
    for (const ActionId id : change->touched)
      advice.bytes +=
          static_cast<double>(baseline_.graph.actions[id].operation->bytes) / logged_steps_;
    if (shortens_kernels(change->kind)) {
      advice.shortened = work_of(change->touched, baseline_, findings_.origins, logged_steps_,
                                 change->shares_of_graphs);
      for (const timeline::Frame& line : advice.shortened.lines)
        advice.places.push_back({.site = {line}});
    } else if (change->kind == ChangeKind::fetches) {
      advice.places = places_of_fetches(baseline_.graph);
    } else {
      advice.places = places_of(baseline_, change->touched, logged_steps_);
    }
    set_range(advice, is_graph);
    if (is_graph && change->kind != ChangeKind::static_cache) add_what_a_graph_needs(advice);
    findings_.advice.push_back(std::move(advice));
  }

 private:
  // The time in which so many of the loader's workers bring a step's input.
  [[nodiscard]] double pace_of(int workers) const {
    const Feeding& feeding = findings_.feeding;
    return feeding.workers_busy.value_or(0) * now_ns_ * feeding.workers / std::max(1, workers);
  }

  // The mean step of the whole loop. What was not played, such as a stall between two windows,
  // stays.
  [[nodiscard]] double step_after(const DependencyGraph& graph) const {
    const Played changed = play(graph);
    // Time that the play does not explain stays too.
    const double fit = std::min(1.0, baseline_.graph.observed_ns / played_.total_ns);
    const double saved_ns = fit * (played_.total_ns - changed.total_ns) +
                            saved_in_counted_steps(baseline_.graph, played_, changed);
    const double own_share = 1 - findings_.observer_share - findings_.profiler_share;
    const double unobserved_ns =
        std::max(baseline_.graph.observed_ns, findings_.loop_ns * own_share);
    return now_ns_ * std::max(1e-3, 1 - saved_ns / unobserved_ns);
  }

  // What a graph would give if the input kept up, or else if no work between launches had to stay.
  [[nodiscard]] std::optional<std::pair<BoundCondition, double>> graph_at_best(
      double step_ns) const {
    const bool has_a_feeder =
        findings_.feeding.sets_the_pace || pace_of(findings_.feeding.workers) >= step_ns;
    // jax.jit can gain more than that, as its range says.
    if (!has_a_feeder && findings_.framework == Framework::jax) return std::nullopt;
    DependencyGraph hopeful = baseline_.graph;
    bool follows_a_launch = false;
    for (Action& action : hopeful.actions) {
      action.not_before_ns = 0;
      if (has_a_feeder) action.gap_ns -= action.awaiting_ns;
      if (!has_a_feeder && follows_a_launch && can_be_captured(action))
        action.dispatch_ns = action.gap_ns - action.sleeping_ns;
      if (action.is_on_the_lane) follows_a_launch = can_be_captured(action);
    }
    const auto change = capture_graphs({baseline_.timeline, hopeful, baseline_.costs});
    const double best_ns = change ? step_after(change->graph) : step_ns;
    if (least_further_gain * best_ns > step_ns) return std::nullopt;
    return std::pair{
        has_a_feeder ? BoundCondition::input_keeps_up : BoundCondition::all_host_work_goes,
        best_ns};
  }

  // Some changes also do good that the model lacks. Only this limit to that is known.
  [[nodiscard]] std::optional<double> least_step_after(const Advice& advice, bool is_graph) const {
    const double busy_ns = findings_.busy_ns[findings_.main_gpu];
    // A thread that no longer sleeps in each step also dispatches sooner.
    if (advice.kind == ChangeKind::fetches) return busy_ns;
    if (advice.kind == ChangeKind::more_workers) return std::max(busy_ns, pace_of(advice.workers));
    // jax.jit also does away with the Python that it traces.
    if (is_graph && findings_.framework == Framework::jax && !findings_.feeding.sets_the_pace)
      return std::max(busy_ns, pace_of(findings_.feeding.workers));
    return std::nullopt;
  }

  void set_range(Advice& advice, bool is_graph) const {
    const double saved_ns = now_ns_ - advice.step_ns;
    const double kernels_ns = is_graph ? advice.calls * error_of_a_kernel_ns : 0;
    // What a change leaves alone was observed, so a small gain has a small error.
    const double share =
        uncertainty_.share + (shortens_kernels(advice.kind) ? uncertainty_of_other_kernels : 0);
    const double error_ns = std::min(share * advice.step_ns + kernels_ns, saved_ns);
    double unsure_ns = is_graph ? uncertainty_.guessed_dispatch_ns / logged_steps_ : 0;
    // Workers compete with the loop for cores and memory.
    if (advice.kind == ChangeKind::loader_workers || advice.kind == ChangeKind::more_workers)
      unsure_ns = saved_ns;
    // The compiled model checks its inputs at each call, for a time that is not known.
    if (advice.kind == ChangeKind::static_cache) unsure_ns = saved_ns;
    const double guessed_ns = share_of_guesses_wrong * unsure_ns;
    advice.low_ns = advice.step_ns * advice.step_ns / (advice.step_ns + error_ns);
    if (const auto least_ns = least_step_after(advice, is_graph))
      advice.low_ns = std::min(advice.low_ns, *least_ns);
    advice.high_ns = std::min(now_ns_, advice.step_ns + error_ns + guessed_ns);

    // A profiler's cost is in the step before a graph, and not after. Other changes keep it.
    const Interval shares = is_graph ? findings_.profiler_share_range
                                     : Interval{findings_.profiler_share, findings_.profiler_share};
    advice.gain = now_ns_ / advice.step_ns;
    advice.gain_range = {std::max(1.0, findings_.step_ns() * (1 - shares.high) / advice.high_ns),
                         findings_.step_ns() * (1 - shares.low) / advice.low_ns};
  }

  // Nothing if that is all of the calls which graphs would replace.
  [[nodiscard]] std::optional<LongestPart> longest_part(double all_calls) const {
    const auto change = capture_longest_parts(baseline_);
    if (!change) return std::nullopt;
    const std::vector<ActionId>& touched = change->touched;
    const double calls = static_cast<double>(touched.size()) / logged_steps_;
    if (calls > all_calls - 1) return std::nullopt;
    const auto line_at = [&](ActionId id) {
      return line_of(baseline_.timeline.sites[findings_.origins[id].site]);
    };
    // Those of the last step that has any.
    const auto& steps = baseline_.graph.steps;
    const auto step =
        std::prev(std::ranges::upper_bound(steps, touched.back(), {}, &StepActions::first));
    const double step_ns = std::max(step_after(change->graph), pace_of(findings_.feeding.workers));
    return LongestPart{calls, now_ns_ / step_ns,
                       line_at(*std::ranges::lower_bound(touched, step->first)),
                       line_at(touched.back())};
  }

  void add_what_a_graph_needs(Advice& advice) const {
    if (!findings_.obstacles.empty()) advice.longest_part = longest_part(advice.calls);
    // Capturing also runs the host's part once more.
    const double building_ns =
        baseline_.costs.graph_building(static_cast<std::size_t>(advice.calls)) + now_ns_;
    const bool is_one_loop = static_cast<double>(baseline_.graph.steps.size()) <= logged_steps_;
    if (is_one_loop && advice.kind == ChangeKind::graph)
      advice.repaid_after_steps = std::ceil(building_ns / (now_ns_ - advice.step_ns));
  }

  const Baseline& baseline_;
  const Played& played_;
  double logged_steps_;
  const Uncertainty& uncertainty_;
  Findings& findings_;
  double now_ns_;
};

// Of two changes to the same end, the second is only worth the user's time if it gains more.
void keep_the_better(ChangeKind first, ChangeKind second, std::vector<Advice>& advice) {
  const auto one = std::ranges::find(advice, first, &Advice::kind);
  const auto other = std::ranges::find(advice, second, &Advice::kind);
  if (one == advice.end() || other == advice.end()) return;
  if (one->step_ns < least_gain * other->step_ns) advice.erase(other);
}

}  // namespace

void add_advice(const Baseline& baseline, const Played& played, double logged_steps,
                const Uncertainty& uncertainty, Findings& findings) {
  Judge judge{baseline, played, logged_steps, uncertainty, findings};
  judge.consider(capture_as_the_user_can(baseline, logged_steps));
  judge.consider(drop_waits(baseline));
  judge.consider(drop_fetches(baseline));
  judge.consider(give_the_loader_workers(baseline));
  if (findings.framework == Framework::pytorch)
    judge.consider(add_loader_workers(baseline, findings.feeding));
  judge.consider(pin_memory(baseline));
  judge.consider(merge_small_copies(baseline, Direction::to_device));
  judge.consider(merge_small_copies(baseline, Direction::to_host));
  judge.consider(allocate_once(baseline));
  judge.consider(spin_in_waits(baseline));
  if (findings.kernels_matter()) {
    judge.consider(use_tf32(baseline, findings.framework));
    judge.consider(use_half_precision(baseline, findings.framework));
    judge.consider(fuse_chains(baseline, findings.framework));
  }

  Overlaps overlaps = overlaps_of(baseline);
  judge.consider(std::move(overlaps.streams));
  judge.consider(std::move(overlaps.prefetch));
  if (!overlaps.feeds_back) judge.consider(wait_a_step_later(baseline));
  if (!overlaps.were_addresses_seen && !findings.launches_graphs && findings.steps > 0)
    findings.doubts.push_back({DoubtKind::addresses_not_seen});
  const bool may_outrun_the_loader = baseline.graph.has_loader_workers && !findings.advice.empty();
  if (may_outrun_the_loader) findings.doubts.push_back({DoubtKind::workers_not_seen});

  keep_the_better(ChangeKind::tf32, ChangeKind::half_precision, findings.advice);
  keep_the_better(ChangeKind::streams, ChangeKind::prefetch, findings.advice);
  keep_the_better(ChangeKind::host_beside_gpu, ChangeKind::closing_waits, findings.advice);
  keep_the_better(ChangeKind::graph, ChangeKind::closing_waits, findings.advice);
  keep_the_better(ChangeKind::graph, ChangeKind::fetches, findings.advice);
  std::ranges::stable_sort(findings.advice, {}, &Advice::step_ns);
}

}  // namespace launchbench::advise

// What the analysis of one process finds. It holds figures and tags; wording.hpp has the words.
#pragma once

#include <algorithm>
#include <map>

#include "advise/changes.hpp"
#include "advise/feeders.hpp"
#include "advise/framework.hpp"
#include "advise/origins.hpp"
#include "core/statistics.hpp"
#include "core/trace_event.hpp"
#include "steps/account.hpp"
#include "steps/busy_time.hpp"
#include "steps/series.hpp"

namespace launchbench::advise {

/// What the host does while the GPU idles.
enum class IdleCause : std::uint8_t {
  launches,
  host_work,
  input,
  sleep,
  waits,
  copies,
  allocations,
  other_gpus,
  communication,
  profiler,
  unseen_work
};
enum class Bound : std::uint8_t {
  unknown,
  gpu,
  mostly_gpu,
  launch,
  host,
  input,
  idle,
  waits,
  copies,
  allocations,
  communication,
  unseen_work
};

/// The launches of one kernel in one shape on one GPU. Counts and times are for a mean step.
struct KernelUse {
  const Operation* operation{nullptr};
  Id gpu{0};
  double launches{0};
  std::optional<double> ns{};  ///< Nothing for a kernel in a graph whose nodes were not timed.
  bool is_conditional{false};  ///< It may run any number of times for each of those launches.
  /// For `capture`: the launches of its symbol before a typical one. Nothing inside a graph.
  std::optional<std::size_t> launches_before{};
  std::vector<Id> sites{};   ///< The costliest first.
  Id framework_operator{0};  ///< The label of the one that it works for most.
};

struct CallPlace {
  std::string api{};
  timeline::Site site{};
  std::string range{};
  double calls{0};  ///< In a step.
};

enum class ObstacleKind : std::uint8_t {
  wait,
  read,  ///< Of a value, by the host.
  fixed_copy,
  allocation,
  changing_launches,
  changing_shape,
  changing_number,
  changing_address,
  other_thread,
  unjoined_stream,
  graph_launch,
  default_stream,
};

/// To capturing the step in a graph.
struct Obstacle {
  ObstacleKind kind{ObstacleKind::wait};
  timeline::Frame line{};
  std::string subject{};    ///< A call's name, or for a change the symbol of the first such kernel.
  double count{0};          ///< Of those calls in a step, or of those kernels.
  std::size_t argument{0};  ///< Of a changing number, from 1.
  std::string range{};
  std::string library_file{};  ///< Through which the line makes the call.
};

/// The most launches that come in a row with no obstacle among them.
struct LongestPart {
  double calls{0};
  double gain{1};
  timeline::Frame first_line{};
  timeline::Frame last_line{};
};

/// Some of the launches of a step.
struct KernelWork {
  double launches{0};
  double ns{0};
  std::vector<timeline::Frame> lines{};  ///< The costliest few.
};

enum class BoundCondition : std::uint8_t { input_keeps_up, all_host_work_goes };

/// Times are those of a mean step of the whole loop.
struct Advice {
  ChangeKind kind{ChangeKind::graph};
  double step_ns{0};
  double low_ns{0};
  double high_ns{0};
  double gain{1};  ///< Over the step as it is without a profiler.
  Interval gain_range{};
  /// The most that it could give, if the evidence is wrong about the host.
  std::optional<std::pair<BoundCondition, double>> at_best_ns{};
  double calls{0};  ///< That it touches, in a step.
  double bytes{0};
  int workers{0};  ///< That a loader should have.
  std::vector<CallPlace> places{};
  KernelWork shortened{};                     ///< By a change to the kernels themselves.
  std::optional<LongestPart> longest_part{};  ///< Of a graph that cannot hold the whole step.
  std::optional<double> repaid_after_steps{};
};

enum class DoubtKind : std::uint8_t {
  unfinished,
  lost_calls,
  observer_cost,
  range_not_seen,
  other_threads,
  published_costs,
  unexplained_waits,
  poor_fit,
  addresses_not_seen,
  graph_nodes_not_timed,
  profiler_cost,
  one_step,
  workers_not_seen,
};

struct Doubt {
  DoubtKind kind{DoubtKind::unfinished};
  double amount{0};  ///< A count or a share, as its kind has it.
};

struct CallTotal {
  double count{0};
  double ns{0};

  void operator+=(const CallTotal& other) {
    count += other.count;
    ns += other.ns;
  }
};

/// Work of the main GPU, or time that it idles. Those of a step add up to the step.
struct StepPart {
  std::string kind{};
  std::string name{};
  std::optional<double> count{};
  double ns{0};
};

enum class StallKind : std::uint8_t { wait, pageable_copy, allocation };

/// The calls of a step that can hold up the host.
struct Stalls {
  StallKind kind{StallKind::wait};
  double calls{0};
  std::vector<CallPlace> places{};
};

/// Named work of the host in a step, whether the GPU idles meanwhile or not.
struct Pause {
  std::string name{};
  double ns{0};
};

/// One operator of a framework on inputs of one shape, in a step.
struct OperatorUse {
  std::string name{};
  std::string shapes{};
  double launches{0};
  double gpu_ns{0};
  double host_ns{0};
};

/// One of the user's lines, in a step. One with no function stands for all that has no known line.
struct LineUse {
  timeline::Frame line{};
  /// These two are what its costliest calls go through, where that is known.
  timeline::Frame in_the_library{};
  std::string framework_operator{};
  double launches{0};
  double gpu_ns{0};
  double host_ns{0};
  double waiting_ns{0};  ///< By the host, for the GPU.
};

enum class SlowCause : std::uint8_t {
  allocation,
  loading,
  compilation,
  graph_building,
  input,
  checkpoint,
  upload,
  sleep,
  host_work,
  host_pause,
  slow_call,
  more_work,
  slower_gpu,
  garbage_collection,
  lower_clock,
};

struct SlowStep {
  double start_ns{0};  ///< From the start of the process.
  double ns{0};
  SlowCause cause{SlowCause::host_pause};
  timeline::Frame line{};
};

/// Those of the whole loop that have one cause.
struct SlowSteps {
  SlowCause cause{SlowCause::host_pause};
  timeline::Frame line{};
  double count{0};
  double excess_ns{0};  ///< Beyond as many usual steps.
};

struct ClockFall {
  double highest_mhz{0};
  double later_mhz{0};  ///< In the later half of the loop.
};

enum class PatternKind : std::uint8_t { float32_products, elementwise_chains, layout_conversions };

struct KernelPattern {
  PatternKind kind{PatternKind::float32_products};
  KernelWork work{};
};

/// It points into the timeline. In a run with no loop, "a step" is all of the GPU's work.
struct Findings {
  const timeline::Timeline* timeline{nullptr};
  Framework framework{Framework::none};
  std::vector<steps::Part> account{};
  std::vector<std::vector<steps::SeriesPoint>> series{};
  std::map<std::string, CallTotal> totals{};  ///< Over all that was watched, by the call's name.
  double gpu_operations{0};
  double graphs_built{0};
  std::optional<steps::GpuTotals> gpu_totals{};

  double loop_ns{0};  ///< Of the whole loop.
  double steps{0};    ///< 0 with no loop.
  std::optional<steps::LoopFigures> main_loop{};
  std::optional<double> cpu_share{};
  double observer_share{0};
  /// What a profiler is estimated to have added to the loop, as a share of it.
  double profiler_share{0};
  Interval profiler_share_range{};

  std::vector<double> busy_ns{};  ///< In a step, for each GPU, without exposed communication.
  Id main_gpu{0};                 ///< The busiest. The idle times are its.
  std::map<IdleCause, double> idle_ns{};
  Bound bound{Bound::unknown};
  Feeding feeding{};
  std::vector<KernelUse> kernels{};  ///< The costliest first.
  bool launches_graphs{false};
  double communication_ns{0};  ///< In a step, overlapped or not. The rest is among the idle times.
  std::vector<StepPart> breakdown{};
  std::vector<Stalls> stalls{};
  std::vector<Pause> pauses{};           ///< The longest first.
  std::vector<OperatorUse> operators{};  ///< The costliest for the GPU first.

  std::vector<Origin> origins{};  ///< For each action of the loop.
  std::vector<LineUse> lines{};   ///< The costliest first.
  std::vector<KernelPattern> patterns{};
  std::vector<SlowStep> slow_steps{};     ///< The slowest first.
  std::vector<SlowSteps> slow_causes{};   ///< The costliest first.
  std::optional<ClockFall> clock_fall{};  ///< Of the busiest GPU.
  std::vector<Obstacle> obstacles{};
  std::size_t kernels_with_unclear_changes{0};

  std::vector<Advice> advice{};  ///< The largest gain first.
  /// A graph's gain where only the input's pace keeps it from being advice.
  std::optional<double> gain_if_input_kept_up{};
  /// The step's time in waits that spin, and what sleeping in them would add.
  std::optional<std::pair<double, double>> spinning_and_waking_ns{};
  std::vector<Doubt> doubts{};
  std::vector<TraceEvent> typical_step{};

  [[nodiscard]] double step_ns() const { return loop_ns / std::max(1.0, steps); }
  [[nodiscard]] double unprofiled_step_ns() const { return step_ns() * (1 - profiler_share); }
  [[nodiscard]] double idle_behind(IdleCause cause) const {
    return idle_ns.contains(cause) ? idle_ns.at(cause) : 0;
  }
  [[nodiscard]] double wall_ns() const {
    return static_cast<double>(timeline->end_ns - timeline->process.start_ns);
  }
  [[nodiscard]] bool keeps_the_gpu_busy() const {
    return bound == Bound::gpu || bound == Bound::mostly_gpu;
  }
  /// Also where a long stall, such as a compilation, gives the whole loop another verdict.
  [[nodiscard]] bool kernels_matter() const {
    return keeps_the_gpu_busy() || (!busy_ns.empty() && 2 * busy_ns[main_gpu] > step_ns());
  }
  [[nodiscard]] bool has_doubt(DoubtKind kind) const {
    return std::ranges::count(doubts, kind, &Doubt::kind) > 0;
  }
};

}  // namespace launchbench::advise

// The whole loop as a dependency graph: what each call costs the host, what it gives the GPU to do,
// and what must end before that can start. A change is predicted by editing it and playing it
// again.
#pragma once

#include <set>
#include <span>

#include "advise/costs.hpp"
#include "steps/run_shape.hpp"

namespace launchbench::advise {

using timeline::Id;
using ActionId = std::uint32_t;
inline constexpr ActionId no_action = UINT32_MAX;

/// What taking a batch from a loader's workers costs, if they have it ready.
inline constexpr double handing_over_ns = 1e6;

/// A GPU has these side by side.
enum class Engine : std::uint8_t { compute, upload, download };

/// One call. The host spends `gap_ns` before it and `call_ns` in it. Then its work is queued. If it
/// blocks, the host waits for that work and all that it comes after, and spends `return_ns` more.
struct Action {
  const timeline::Call* call{nullptr};
  const Operation* operation{nullptr};
  bool is_on_the_lane{true};  ///< Another thread's call costs the lane no time.
  bool blocks{false};
  bool is_ahead{false};  ///< A copy for a later step, which only the host's next wait needs.
  Engine engine{Engine::compute};
  Id gpu{0};
  Id gap_name{0};       ///< What the host does in the part of the gap that is no dispatch.
  Id gap_mix{0};        ///< Where that is several lines, of which `gap_name` is the commonest.
  Id dispatch_name{0};  ///< The line that the samples found during its dispatch, as a gap's name.
  Id fetching_name{0};  ///< Likewise, for the part that is `fetching_ns`.

  double gap_ns{0};
  /// The part of the gap that only serves to make calls, as a framework's dispatch does.
  double dispatch_ns{0};
  /// Of that, the part in which JAX waits for a result. It does so outside the driver.
  double fetching_ns{0};
  double awaiting_ns{0};    ///< The part spent waiting for another thread or process.
  double sleeping_ns{0};    ///< The part spent asleep, or waiting for a disk.
  double loader_ns{0};      ///< The part spent in a loader that has no workers.
  double profiler_ns{0};    ///< The part spent in a profiler's own code.
  double not_before_ns{0};  ///< Where a loader sets the pace: when it delivers.
  double call_ns{0};
  double return_ns{0};

  double work_ns{0};
  double unexplained_ns{0};  ///< GPU time after the work, which only the length of a wait showed.
  double share{1};           ///< Of its engine. With 0, it does not compete for that.
  double held_ns{0};         ///< How late it starts, for a reason that a trace does not show.
  double latency_ns{0};      ///< From the call until an idle GPU could start.
  double spacing_ns{0};      ///< What the GPU idles before it, however early it was queued.

  /// How much of the whole loop it stands for, beside the other actions. The windows of a long run
  /// grow rarer, so a late step stands for more of those that were only counted.
  double weight{1};

  std::uint32_t first_edge{0};
  std::uint32_t edge_count{0};

  [[nodiscard]] CallKind kind() const { return operation->kind; }
  [[nodiscard]] bool is_launch() const { return work_ns > 0 && engine == Engine::compute; }
};

/// The actions from `first` to `end` are one step of a loop.
struct StepActions {
  ActionId first{0};
  ActionId end{0};
  const steps::Loop* loop{nullptr};
  const steps::Step* step{nullptr};
};

/// Steps that were only counted, and the logged ones around them, as indices into `steps`.
struct CountedStretch {
  const steps::CountedSteps* counted{nullptr};
  std::vector<std::size_t> nearby{};
};

struct DependencyGraph {
  std::vector<Action> actions{};  ///< In the order of the calls; edges only lead back.
  std::vector<ActionId> edges{};
  std::vector<StepActions> steps{};
  std::vector<CountedStretch> stretches{};
  /// The lane's time that the actions cover, and that without what the observer took.
  double covered_ns{0};
  double observed_ns{0};
  /// It is cut from a longer run. The GPU may begin with earlier work, and end behind the host.
  bool is_an_excerpt{false};
  double final_lag_ns{0};          ///< By how much it did, as traced.
  bool has_loader_workers{false};  ///< Which a trace does not show.
  std::vector<std::string> gap_names{""};
  std::vector<timeline::Frame> gap_lines{{}};  ///< For each name: the user's line, if it is one.
  /// Names, each with its share of a gap. The first mix is empty.
  std::vector<std::vector<std::pair<Id, double>>> gap_mixes{1};

  /// Calls `use` with each name in the action's gap, and its share.
  template <class Use>
  void for_each_gap_name(const Action& action, const Use& use) const {
    if (action.gap_mix == 0) use(action.gap_name, 1.0);
    for (const auto& [name, share] : gap_mixes[action.gap_mix]) use(name, share);
  }
  Id gap_name_of(const std::string& name, const timeline::Frame& line = {});
  [[nodiscard]] std::span<const ActionId> comes_after(const Action& action) const {
    return std::span{edges}.subspan(action.first_edge, action.edge_count);
  }
  void set_comes_after(Action& action, std::span<const ActionId> earlier);
  /// Of one of its own actions.
  [[nodiscard]] ActionId id_of(const Action& action) const {
    return static_cast<ActionId>(&action - actions.data());
  }
  [[nodiscard]] std::span<Action> actions_of(const StepActions& step) {
    return std::span{actions}.subspan(step.first, step.end - step.first);
  }
  [[nodiscard]] std::span<const Action> actions_of(const StepActions& step) const {
    return std::span{actions}.subspan(step.first, step.end - step.first);
  }
};

/// Of the calls in the whole loop that were logged. It points into its arguments. It has the GPU's
/// times as sampled, and the host's as observed; calibrate() makes the two agree.
DependencyGraph graph_of(const timeline::Timeline& timeline, const steps::RunShape& shape,
                         const Costs& costs);

/// The threads of the lane that launch kernels.
std::set<timeline::ThreadId> launching_threads(const DependencyGraph& graph);

/// What a close look recorded of an action's call, or nullptr.
const timeline::Detail* detail_of(const timeline::Timeline& timeline, const Action& action);

}  // namespace launchbench::advise

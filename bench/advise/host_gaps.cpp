#include "advise/host_gaps.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <unordered_set>

#include "advise/jax_waits.hpp"
#include "advise/launchers.hpp"
#include "advise/wording.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"

namespace launchbench::advise {
namespace {

using timeline::Frame;
using timeline::HostSample;
using timeline::Site;
using timeline::ThreadState;
using timeline::Timeline;

// Lines that take views and look up attributes launch nothing, and still vanish in a graph. So a
// line that launches nothing is the program's own work only if it takes this long in one gap.
constexpr double least_own_work_ns = 40'000;
// A pause this far beyond the usual one is something else, such as a compilation.
constexpr double longest_dispatch_ns = 2e6;
constexpr double longest_dispatch_factor = 5;
constexpr std::size_t fewest_usual_gaps = 3;

// Without samples, a gap is all dispatch up to the first figure. Of a longer one, the second is.
struct DispatchRule {
  double whole_up_to_ns;
  double otherwise_ns;
};
constexpr DispatchRule of_a_framework{150'000, 30'000};
constexpr DispatchRule of_a_library{15'000, 5'000};
constexpr std::array frameworks{"torch",       "python",  "xla",   "tensorflow",
                                "onnxruntime", "nvinfer", "paddle"};

// The gaps before one kind of call that are about as long. Each has few samples, but all have many.
struct GapKind {
  double gaps{0};
  double total_ns{0};
  double samples{0};
  double awaiting{0};
  double sleeping{0};
  double in_python{0};
  double dispatching{0};
  std::map<Line, double> in_other_lines{};
  std::map<Frame, double> outside_dispatch{};  ///< Whether the thread ran or not.
  std::map<Frame, double> in_dispatch{};
  std::map<Frame, double> in_fetches{};  ///< Of those, the ones in which JAX gets a result.
  /// Far longer than dispatch takes, as when a library compiles. Its line is then the user's cost.
  bool has_a_pause{false};
  Id mix{0};
  std::optional<Id> dispatch_name{};
  std::optional<Id> fetching_name{};
};

// A trace does not name its program, but it has PyTorch's kernels.
bool runs_python(const Timeline& timeline) {
  if (!timeline.profiler) return timeline.process.program.starts_with("python");
  return timeline.profiler->has_a_chosen_window ||
         std::ranges::any_of(timeline.operations, [](const Operation& each) {
           return contains(each.kernel, "at::native");
         });
}

class Explainer {
 public:
  Explainer(DependencyGraph& graph, const Timeline& timeline, const Costs& costs,
            Framework framework)
      : graph_{graph},
        timeline_{timeline},
        costs_{costs},
        launching_threads_{launching_threads(graph)},
        jax_waits_{graph, framework} {
    std::map<Id, std::vector<double>> gaps;
    for (Action& action : graph.actions) {
      if (!action.is_on_the_lane) continue;
      const bool fetches = action.kind() == CallKind::wait || action.engine == Engine::download;
      if (fetches && !actions_.empty() && actions_.back()->is_launch())
        ends_of_launching_.insert(&action);
      actions_.push_back(&action);
      gaps[action.operation->family].push_back(action.gap_ns);
      GapKind& kind = kind_of(action);
      ++kind.gaps;
      kind.total_ns += action.gap_ns;
      if (!action.is_launch()) continue;
      if (const auto* detail = detail_of(timeline, action)) launching_sites_.insert(detail->site);
    }
    for (const Frame& caller : timeline.callers_of_launches)
      callers_.insert({caller.file, caller.line});
    for (auto& [family, own] : gaps) {
      // The gap before a rare kernel's launch holds the loading or compiling of its code.
      const double most_ns =
          own.size() < fewest_usual_gaps ? of_a_framework.whole_up_to_ns : longest_dispatch_ns;
      usual_gap_ns_[family] = std::min(most_ns, median(std::move(own)));
    }
  }

  double run() {
    for (const HostSample& sample : timeline_.samples) {
      const Action* action = action_after(sample);
      const bool is_in_it = action != nullptr && action->call->start_ns <= sample.at_ns;
      const bool is_in_a_launch =
          is_in_it && action->is_launch() && action->call->thread == sample.thread;
      launchers_.add_sample(timeline_.sites[sample.site], is_in_a_launch);
    }
    for (const Id site : launching_sites_) launchers_.add_launch(timeline_.sites[site]);
    for (auto first = timeline_.samples.begin(); first != timeline_.samples.end();) {
      const auto end = std::find_if(first, timeline_.samples.end(), [&](const HostSample& each) {
        return each.at_ns != first->at_ns;
      });
      add_moment({first, end});
      first = end;
    }
    double guessed_ns = 0;
    bool follows_a_launch = false;
    for (Action* action : actions_) {
      guessed_ns += explain(*action, follows_a_launch && action->is_launch());
      const double other_ns = action->gap_ns - action->dispatch_ns;
      action->awaiting_ns = std::min(action->awaiting_ns, other_ns);
      action->sleeping_ns = std::min(action->sleeping_ns, other_ns - action->awaiting_ns);
      if (action->work_ns > 0 || action->blocks) follows_a_launch = action->is_launch();
    }
    for (Action* action : actions_) add_lines(*action);
    return guessed_ns;
  }

 private:
  GapKind& kind_of(const Action& action) {
    const auto length = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(action.gap_ns)));
    return kinds_[{action.operation->family, length / 2}];
  }

  // The user's lines that the thread was found in, the commonest first.
  Id mix_of(GapKind& kind) {
    if (kind.mix != 0) return kind.mix;
    std::map<Frame, double> lines = kind.outside_dispatch;
    if (kind.has_a_pause) {
      for (const auto& [line, count] : kind.in_dispatch) lines[line] += count;
    }
    if (lines.empty()) return 0;
    double samples = 0;
    for (const auto& [line, count] : lines) samples += count;
    kind.mix = static_cast<Id>(graph_.gap_mixes.size());
    auto& mix = graph_.gap_mixes.emplace_back();
    for (const auto& [line, count] : lines)
      mix.emplace_back(graph_.gap_name_of(site_in_words(line), line), count / samples);
    std::ranges::stable_sort(mix, std::greater{}, [](const auto& each) { return each.second; });
    return kind.mix;
  }

  // `name` keeps the answer for the other gaps of the kind.
  Id commonest_of(const std::map<Frame, double>& lines, std::optional<Id>& name) {
    if (lines.empty()) return 0;
    if (!name) {
      const auto samples_of = [](const auto& each) { return each.second; };
      const Frame& line = std::ranges::max_element(lines, {}, samples_of)->first;
      name = graph_.gap_name_of(site_in_words(line), line);
    }
    return *name;
  }

  // After all gaps are explained, since any one of a kind may show a pause.
  void add_lines(Action& action) {
    GapKind& kind = kind_of(action);
    action.gap_mix = mix_of(kind);
    if (action.gap_mix != 0) action.gap_name = graph_.gap_mixes[action.gap_mix].front().first;
    action.dispatch_name = commonest_of(kind.in_dispatch, kind.dispatch_name);
    action.fetching_name = commonest_of(kind.in_fetches, kind.fetching_name);
    for (const auto& [line, count] : kind.in_fetches)
      action.fetching_ns += action.dispatch_ns * count / kind.dispatching;
  }

  // The one whose gap or call the sample lies in.
  [[nodiscard]] const Action* action_after(const HostSample& sample) const {
    const auto next = std::ranges::lower_bound(
        actions_, sample.at_ns, {}, [](const Action* each) { return each->call->end_ns; });
    return next == actions_.end() ? nullptr : *next;
  }

  // A function that has launched a step frees its tensors as it returns, and Python counts that as
  // its caller's line. Before a launch, the same line may be making the function's arguments.
  [[nodiscard]] bool is_returning(const Action& action, const Site& site) const {
    return site.size() == 1 && ends_of_launching_.contains(&action) &&
           callers_.contains({site.front().file, site.front().line});
  }

  // Of threads that take turns to launch, the one that runs says where the lane is.
  void add_moment(std::span<const HostSample> samples) {
    const Action* const action = action_after(samples.front());
    if (action == nullptr) return;
    const auto before_call_ns = static_cast<double>(action->call->start_ns - samples.front().at_ns);
    if (before_call_ns <= 0 || before_call_ns > action->gap_ns + action->call->observer_ns) return;
    std::optional<ThreadState> state;
    const Site* site = nullptr;
    for (const HostSample& sample : samples) {
      if (!launching_threads_.contains(sample.thread)) continue;
      state = std::min(state.value_or(sample.state), sample.state);
      const Site& own = timeline_.sites[sample.site];
      if (!own.empty() && (site == nullptr || sample.thread == action->call->thread)) site = &own;
    }
    if (!state) return;
    GapKind& kind = kind_of(*action);
    ++kind.samples;
    if (state == ThreadState::awaiting) ++kind.awaiting;
    if (state == ThreadState::sleeping) ++kind.sleeping;
    if (site == nullptr && state == ThreadState::running) return;
    ++kind.in_python;
    const InJax in_jax = site != nullptr ? jax_waits_.place_of(*site, *state, *action) : InJax::no;
    const bool is_dispatch =
        in_jax != InJax::no ||
        (site != nullptr && (launchers_.include(*site) || is_returning(*action, *site)));
    if (site != nullptr && users_frame(*site) != nullptr && !site->back().file.empty() &&
        (state == ThreadState::sleeping || !is_dispatch))
      ++kind.outside_dispatch[site->back()];
    if (site == nullptr || state == ThreadState::sleeping) return;
    const Frame* const own = users_frame(*site);
    if (is_dispatch) {
      ++kind.dispatching;
      if (own == nullptr) return;
      ++kind.in_dispatch[*own];
      if (in_jax == InJax::fetching) ++kind.in_fetches[*own];
    } else if (own != nullptr && state == ThreadState::running) {
      ++kind.in_other_lines[{own->file, own->line}];
    }
  }

  [[nodiscard]] double guess_dispatch(const Action& action) const {
    const std::string& caller = action.operation->caller;
    const bool is_framework =
        std::ranges::any_of(frameworks, [&](const char* name) { return contains(caller, name); });
    DispatchRule rule = is_framework || is_python_ ? of_a_framework : of_a_library;
    // The runtime adds little to the driver's call.
    if (caller.empty() && !is_python_) rule = {costs_.stream_launch, costs_.stream_launch / 4};
    return action.gap_ns <= rule.whole_up_to_ns ? action.gap_ns : rule.otherwise_ns;
  }

  // Gives the dispatch that was guessed.
  double explain(Action& action, bool is_between_launches) {
    GapKind& kind = kind_of(action);
    if (kind.samples > 0) {
      action.awaiting_ns = action.gap_ns * kind.awaiting / kind.samples;
      action.sleeping_ns = action.gap_ns * kind.sleeping / kind.samples;
    }
    // What comes before an upload makes its data.
    if (action.engine == Engine::upload && action.gap_ns > costs_.stream_launch) return 0;
    if (2 * kind.in_python <= kind.samples) {
      // A framework's gap before a wait may as well be the program's.
      const bool is_unclear = !action.is_launch() && action.gap_ns > of_a_library.whole_up_to_ns;
      action.dispatch_ns = is_unclear ? 0 : guess_dispatch(action);
      return action.gap_ns > costs_.stream_launch ? action.dispatch_ns : 0;
    }
    double samples = kind.dispatching;
    const double ns_for_a_sample = kind.total_ns / kind.gaps / kind.in_python;
    for (const auto& [line, count] : kind.in_other_lines)
      samples += is_between_launches && count * ns_for_a_sample < least_own_work_ns ? count : 0;
    const double usual_ns = usual_gap_ns_.at(action.operation->family);
    const bool is_a_pause =
        action.gap_ns > std::max(longest_dispatch_ns, longest_dispatch_factor * usual_ns);
    kind.has_a_pause |= is_a_pause;
    action.dispatch_ns = (is_a_pause ? usual_ns : action.gap_ns) * samples / kind.in_python;
    return 0;
  }

  DependencyGraph& graph_;
  const Timeline& timeline_;
  const Costs& costs_;
  std::set<timeline::ThreadId> launching_threads_;
  bool is_python_{runs_python(timeline_)};
  JaxWaits jax_waits_;
  std::vector<Action*> actions_;  // Those of the lane.
  std::map<std::pair<Id, int>, GapKind> kinds_;
  std::map<Id, double> usual_gap_ns_;
  std::set<Id> launching_sites_;
  Launchers launchers_;
  std::set<Line> callers_;
  std::unordered_set<const Action*> ends_of_launching_;  // The waits and downloads after a launch.
};

}  // namespace

double explain_gaps(DependencyGraph& graph, const Timeline& timeline, const Costs& costs,
                    Framework framework) {
  return Explainer{graph, timeline, costs, framework}.run();
}

}  // namespace launchbench::advise

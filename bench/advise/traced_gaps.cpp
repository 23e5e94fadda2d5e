#include "advise/traced_gaps.hpp"

#include <algorithm>
#include <ranges>

#include "advise/host_gaps.hpp"
#include "advise/wording.hpp"
#include "core/text.hpp"
#include "steps/busy_time.hpp"
#include "timeline/activities.hpp"

namespace launchbench::advise {
namespace {

using steps::BusyTime;
using timeline::Activity;
using timeline::ActivityKind;
using timeline::Timeline;

// While a framework dispatches, operators begin and end all the time. A longer stretch in which
// none does is other work: one slow operator on the CPU, or Python that uses none.
constexpr double longest_quiet_stretch_ns = 200'000;
// So is a longer gap than this, however many operators it has, as in preparing data.
constexpr double longest_dispatch_ns = 1.5e6;
constexpr double usual_dispatch_ns = 30'000;
// In a longer gap, the operators alone do not rule out work that has to stay.
constexpr double surely_dispatch_ns = 150'000;

constexpr std::string_view loader_range = "enumerate(DataLoader)";

// A compiled model makes its tensors and launches its kernels through such functions of Python,
// with few operators among them.
bool is_the_frameworks(const std::string& function) {
  if (function.starts_with("<built-in"))
    return contains(function, "Tensor") || contains(function, "_tensor") ||
           contains(function, "stride");
  return function.starts_with("triton/") || function.starts_with("nn.Module") ||
         (function.starts_with("torch/") && !function.starts_with("torch/utils/data/"));
}

class TracedGaps {
 public:
  TracedGaps(DependencyGraph& graph, const Timeline& timeline)
      : graph_{graph},
        timeline_{timeline},
        in_the_loader_{time_in(loader_range, "SingleProcess")},
        awaiting_workers_{time_in(loader_range, "MultiProcessing")},
        in_the_profiler_{time_in("torch/profiler/profiler.py", "")},
        open_{timeline} {
    std::vector<bool> is_of_the_framework(timeline.labels.size());
    std::transform(timeline.labels.begin(), timeline.labels.end(), is_of_the_framework.begin(),
                   is_the_frameworks);
    for (const Activity& each : timeline.activities) {
      const bool is_an_operator = each.kind == ActivityKind::framework_operator &&
                                  !timeline.labels[each.name].starts_with(timeline::profiler_step);
      has_operators_ |= is_an_operator;
      if (!is_an_operator && !is_of_the_framework[each.name]) continue;
      edges_of_operators_.push_back(static_cast<double>(each.start_ns));
      edges_of_operators_.push_back(static_cast<double>(each.end_ns));
    }
    std::ranges::sort(edges_of_operators_);
  }

  [[nodiscard]] bool has_operators() const { return has_operators_; }

  // Gives the dispatch that is less sure.
  double explain(Action& action) {
    const auto end_ns = static_cast<double>(action.call->start_ns);
    const double start_ns = end_ns - action.gap_ns;
    const auto part_in = [&](const BusyTime& time) {
      return time.until(end_ns) - time.until(start_ns);
    };
    const double for_workers_ns = part_in(awaiting_workers_);
    action.loader_ns = part_in(in_the_loader_);
    action.awaiting_ns = std::max(0.0, for_workers_ns - handing_over_ns);
    const double loading_ns = std::min(action.gap_ns, action.loader_ns + for_workers_ns);
    action.profiler_ns = std::min(part_in(in_the_profiler_), action.gap_ns - loading_ns);
    const double rest_ns = action.gap_ns - loading_ns - action.profiler_ns;
    graph_.has_loader_workers |= for_workers_ns > 0;

    const auto [quiet_ns, quietest_ns] = quiet_stretches(start_ns, end_ns);
    if (has_operators()) action.dispatch_ns = std::max(0.0, rest_ns - quiet_ns);
    // What comes before an upload makes its data.
    if (action.dispatch_ns > longest_dispatch_ns || action.engine == Engine::upload)
      action.dispatch_ns = std::min(action.dispatch_ns, usual_dispatch_ns);
    action.dispatch_ns = std::min(action.dispatch_ns, rest_ns);

    const double own_ns = rest_ns - action.dispatch_ns;
    if (loading_ns > own_ns) {
      action.gap_name = graph_.gap_name_of(std::string{loader_name});
    } else if (own_ns > 0) {
      const bool is_mostly_quiet = 2 * quiet_ns > own_ns;
      const double at_ns = is_mostly_quiet ? quietest_ns : (start_ns + end_ns) / 2;
      action.gap_name = name_at(action, at_ns, is_mostly_quiet);
    }
    return action.dispatch_ns > surely_dispatch_ns ? action.dispatch_ns : 0;
  }

 private:
  // Of the threads that make the lane's calls. Another one may run a loader ahead of them.
  [[nodiscard]] BusyTime time_in(std::string_view start_of_name, std::string_view part) const {
    std::vector<bool> matches;
    for (const std::string& label : timeline_.labels)
      matches.push_back(label.starts_with(start_of_name) && contains(label, part));
    const std::set<timeline::ThreadId> threads = launching_threads(graph_);
    BusyTime::Intervals intervals;
    for (const Activity& each : timeline_.activities) {
      if (matches[each.name] && threads.contains(each.thread))
        intervals.emplace_back(each.start_ns, each.end_ns);
    }
    return BusyTime{std::move(intervals)};
  }

  // Their time outside the loader and the profiler, and the middle of the longest.
  [[nodiscard]] std::pair<double, double> quiet_stretches(double start_ns, double end_ns) const {
    double total_ns = 0;
    double longest_ns = 0;
    double middle_ns = start_ns;
    if (end_ns - start_ns <= longest_quiet_stretch_ns) return {0, middle_ns};
    auto edge = std::ranges::upper_bound(edges_of_operators_, start_ns);
    for (double from_ns = start_ns; from_ns < end_ns;) {
      const double to_ns = edge == edges_of_operators_.end() ? end_ns : std::min(end_ns, *edge++);
      double ns = to_ns - from_ns;
      for (const BusyTime* other : {&in_the_loader_, &awaiting_workers_, &in_the_profiler_})
        ns -= other->until(to_ns) - other->until(from_ns);
      if (ns > longest_quiet_stretch_ns) total_ns += ns;
      if (ns > longest_ns) std::tie(longest_ns, middle_ns) = std::pair{ns, (from_ns + to_ns) / 2};
      from_ns = to_ns;
    }
    return {total_ns, middle_ns};
  }

  // A gap full of short operators is not any one operator's doing.
  Id name_at(const Action& action, double ns, bool may_be_an_operator) {
    const auto& open = open_.at(action.call->thread, static_cast<timeline::Time>(ns));
    for (const Activity* each : open | std::views::reverse) {
      const std::string& label = timeline_.labels[each->name];
      if (label.starts_with(timeline::profiler_step)) continue;
      if (each->kind == ActivityKind::framework_operator && !may_be_an_operator) continue;
      if (each->kind != ActivityKind::function) return graph_.gap_name_of(label);
      if (const timeline::Frame frame = timeline::frame_in(label); is_the_users(frame))
        return graph_.gap_name_of(site_in_words(frame), frame);
    }
    return 0;
  }

  DependencyGraph& graph_;
  const Timeline& timeline_;
  BusyTime in_the_loader_;
  BusyTime awaiting_workers_;
  BusyTime in_the_profiler_;
  std::vector<double> edges_of_operators_;
  bool has_operators_{false};
  timeline::OpenActivities open_;
};

}  // namespace

double explain_traced_gaps(DependencyGraph& graph, const Timeline& timeline, const Costs& costs) {
  TracedGaps gaps{graph, timeline};
  const bool must_guess = !gaps.has_operators();
  // The framework only helps to read samples, and a trace has none.
  double guessed_ns = must_guess ? explain_gaps(graph, timeline, costs, Framework::none) : 0;
  for (Action& action : graph.actions) {
    const double unsure_ns = action.gap_ns > 0 ? gaps.explain(action) : 0;
    guessed_ns += must_guess ? 0 : unsure_ns;
  }
  return guessed_ns;
}

}  // namespace launchbench::advise

#include "advise/traced_times.hpp"

#include <algorithm>
#include <map>

#include "timeline/reading.hpp"

namespace launchbench::advise {
namespace {

using timeline::Span;
using timeline::Timeline;

// By how much a trace's clocks for the host and the GPU can disagree.
constexpr double clock_error_ns = 20'000;
// Work that starts later than these allow was held by something that the trace does not show.
constexpr double longest_spacing_ns = 10'000;
constexpr double longest_latency_ns = 100'000;
constexpr double longest_return_ns = 1e6;

// The work that has been queued on one GPU, by when it ends.
class Endings {
 public:
  void add(double end_ns, ActionId id, double now_ns) {
    by_end_[end_ns] = id;
    // Of the work that ended long ago, only the last can be asked for.
    while (by_end_.size() > 1 && std::next(by_end_.begin())->first < now_ns - longest_return_ns)
      by_end_.erase(by_end_.begin());
  }

  [[nodiscard]] ActionId last_by(double ns) const {
    const auto later = by_end_.upper_bound(ns);
    return later == by_end_.begin() ? no_action : std::prev(later)->second;
  }

 private:
  std::map<double, ActionId> by_end_;
};

class Tracing {
 public:
  Tracing(DependencyGraph& graph, const Timeline& timeline, const Costs& costs)
      : graph_{graph},
        timeline_{timeline},
        costs_{costs},
        end_ns_(graph.actions.size()),
        gpus_(timeline.gpus.size()),
        last_in_stream_(timeline.streams.size(), no_action) {}

  void run() {
    graph_.edges.clear();
    double host_ns = 0;
    for (ActionId id = 0; id < graph_.actions.size(); ++id) {
      Action& action = graph_.actions[id];
      const auto called_ns = static_cast<double>(action.call->start_ns);
      const auto returned_ns = static_cast<double>(action.call->end_ns);
      // Another thread's call is played at the time of the lane's call before it.
      if (action.is_on_the_lane || host_ns == 0) host_ns = returned_ns;
      earlier_.clear();
      if (queues_work(action.kind())) {
        place_work(id, called_ns, host_ns);
      } else if (action.blocks) {
        place_wait(action, called_ns, returned_ns);
      }
      graph_.set_comes_after(action, earlier_);
    }
    if (!end_ns_.empty()) graph_.final_lag_ns = std::max(0.0, std::ranges::max(end_ns_) - host_ns);
  }

 private:
  void come_after(ActionId id) {
    if (id != no_action && std::ranges::count(earlier_, id) == 0) earlier_.push_back(id);
  }

  [[nodiscard]] double ready_ns() const {
    double ns = 0;
    for (const ActionId id : earlier_) ns = std::max(ns, end_ns_[id]);
    return ns;
  }

  void place_work(ActionId id, double called_ns, double returned_ns) {
    Action& action = graph_.actions[id];
    const std::span<const Span> spans = timeline::spans_of(timeline_, *action.call);
    const auto start_ns =
        static_cast<double>(std::ranges::min(spans, {}, &Span::start_ns).start_ns);
    const auto end_ns = static_cast<double>(std::ranges::max(spans, {}, &Span::end_ns).end_ns);
    action.work_ns = std::max(1.0, end_ns - start_ns);
    end_ns_[id] = start_ns + action.work_ns;
    // Its time already shows how it shared the GPU.
    action.share = 0;
    come_after(std::exchange(last_in_stream_[action.call->stream], id));
    come_after(gpus_[action.gpu].last_by(start_ns));
    gpus_[action.gpu].add(end_ns_[id], id, called_ns);

    double issued_ns = returned_ns;
    action.blocks &= returned_ns + clock_error_ns >= start_ns;
    if (action.blocks) {
      action.call_ns = std::min(action.call_ns / 2, costs_.stream_launch);
      issued_ns = called_ns + action.call_ns;
      action.return_ns = returned_ns - end_ns_[id];
    }
    explain_the_start(action, issued_ns, start_ns);
  }

  // Of the delay behind its call and the pause behind earlier work, the trace shows only the one
  // that decided when it started.
  void explain_the_start(Action& action, double issued_ns, double start_ns) const {
    const double ready = ready_ns();
    action.held_ns = std::max(
        0.0, start_ns - std::max(ready + longest_spacing_ns, issued_ns + longest_latency_ns));
    const double latency_ns = start_ns - action.held_ns - issued_ns;
    const double spacing_ns = start_ns - action.held_ns - ready;
    const bool was_queued = ready > issued_ns;
    action.latency_ns = was_queued ? std::min(action.latency_ns, latency_ns) : latency_ns;
    action.spacing_ns = was_queued ? spacing_ns : std::min(action.spacing_ns, spacing_ns);
  }

  void place_wait(Action& action, double called_ns, double returned_ns) {
    for (const Endings& gpu : gpus_) come_after(gpu.last_by(returned_ns + clock_error_ns));
    action.call_ns = 0;
    const double late_ns = returned_ns - std::max(called_ns, ready_ns());
    const bool is_unexplained = action.kind() == CallKind::wait && late_ns > longest_return_ns;
    (is_unexplained ? action.unexplained_ns : action.return_ns) = late_ns;
  }

  DependencyGraph& graph_;
  const Timeline& timeline_;
  const Costs& costs_;
  std::vector<double> end_ns_;  // Of each action's work.
  std::vector<Endings> gpus_;
  std::vector<ActionId> last_in_stream_;
  std::vector<ActionId> earlier_;
};

}  // namespace

void take_times_from_spans(DependencyGraph& graph, const Timeline& timeline, const Costs& costs) {
  Tracing{graph, timeline, costs}.run();
}

}  // namespace launchbench::advise

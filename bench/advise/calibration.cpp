#include "advise/calibration.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "advise/player.hpp"
#include "advise/traced_times.hpp"

namespace launchbench::advise {
namespace {

using timeline::Timeline;

// Sampled times are corrected by up to this share. What goes beyond stays unexplained.
constexpr double most_correction = 0.5;
// Work cannot have taken longer than the wait for it, however long a sample of it took.
constexpr double most_shortening = 0.95;
// With less work than this many latencies, a small difference is the wait's own noise.
constexpr double least_work_to_correct = 4;
// The most that a call's own return can take, apart from a spinning wait's.
constexpr double most_waking_factor = 3;
constexpr double longest_free_ns = 2e6;
constexpr double slowest_staging_ns_a_byte = 0.5;
constexpr double shortest_staging_ns = 30'000;
// Timing a call delays its work, so a wait behind many timed calls shows little.
constexpr double most_observer_share = 0.1;

// A launch that takes far longer than its like, behind much other work, met a full queue.
constexpr std::size_t least_work_in_a_full_queue = 256;
constexpr double held_up_factor = 3;
constexpr double held_up_ns = 20'000;

void discount_full_queues(DependencyGraph& graph, const Costs& costs) {
  std::unordered_map<Id, double> quickest_ns;
  for (const Action& action : graph.actions) {
    // One that takes no time stands in for a call that a trace lacks.
    if (action.blocks || !action.is_on_the_lane || action.call_ns == 0) continue;
    double& own_ns =
        quickest_ns.try_emplace(action.operation->family, action.call_ns).first->second;
    own_ns = std::min(own_ns, action.call_ns);
  }
  std::size_t queued = 0;
  for (Action& action : graph.actions) {
    if (action.blocks) queued = 0;
    if (action.work_ns <= 0 || action.blocks || !action.is_on_the_lane) continue;
    queued += 1 + action.operation->nodes.size();
    if (action.call_ns == 0) continue;
    const double usual_ns =
        std::min(quickest_ns.at(action.operation->family), held_up_factor * costs.stream_launch);
    if (queued >= least_work_in_a_full_queue &&
        action.call_ns > held_up_factor * usual_ns + held_up_ns)
      action.call_ns = usual_ns;
  }
}

// An event can ask to sleep in its waits, whatever the context does.
bool was_seen_sleeping_in_waits(const DependencyGraph& graph, const Timeline& timeline) {
  double balance = 0;
  for (const timeline::HostSample& sample : timeline.samples) {
    const auto wait = std::ranges::lower_bound(
        graph.actions, sample.at_ns, {}, [](const Action& each) { return each.call->start_ns; });
    if (wait == graph.actions.begin()) continue;
    const timeline::Call& call = *std::prev(wait)->call;
    if (std::prev(wait)->blocks && call.thread == sample.thread && call.end_ns > sample.at_ns)
      balance += sample.state == timeline::ThreadState::running ? -1 : 2;
  }
  return balance > 0;
}

class Calibration {
 public:
  Calibration(DependencyGraph& graph, const Timeline& timeline, const Costs& costs)
      : graph_{graph},
        timeline_{timeline},
        costs_{costs},
        gpu_{graph},
        is_settled_(graph.actions.size()),
        sleeps_{was_seen_sleeping_in_waits(graph, timeline)} {}

  // The host keeps to the times that were observed.
  void run() {
    double observer_ns = 0;
    double last_wait_ns = 0;
    for (ActionId id = 0; id < graph_.actions.size(); ++id) {
      Action& action = graph_.actions[id];
      const timeline::Time origin_ns = graph_.actions.front().call->start_ns;
      const auto called_ns = static_cast<double>(action.call->start_ns - origin_ns);
      const auto returned_ns = static_cast<double>(action.call->end_ns - origin_ns);
      observer_ns += action.call->observer_ns;
      if (!action.blocks) {
        gpu_.queue(id, action.is_on_the_lane ? returned_ns : called_ns);
        continue;
      }
      const bool is_disturbed =
          std::exchange(observer_ns, 0) >
          most_observer_share * (returned_ns - std::exchange(last_wait_ns, returned_ns));
      settle(id, called_ns, returned_ns, is_disturbed);
    }
  }

 private:
  // 0 for a wait that spins, and so returns at once.
  [[nodiscard]] double longest_return_ns(const Action& action, double lasted_ns) const {
    const Operation& operation = *action.operation;
    if (operation.kind == CallKind::free) return longest_free_ns;
    if (operation.is_pageable)
      return shortest_staging_ns + slowest_staging_ns_a_byte * static_cast<double>(operation.bytes);
    const bool sleeps = sleeps_ || timeline_.gpus[action.gpu].blocks_in_waits;
    return sleeps ? most_waking_factor * costs_.blocking_penalty(lasted_ns) : 0;
  }

  // The work that the GPU did without a pause until this action ended, since the last wait.
  [[nodiscard]] std::vector<ActionId> chain_to(ActionId last) const {
    std::vector<ActionId> chain;
    for (ActionId id = last; id != no_action && !is_settled_[id]; id = gpu_.times[id].held_by) {
      if (graph_.actions[id].work_ns > 0) chain.push_back(id);
    }
    return chain;
  }

  void settle(ActionId id, double called_ns, double returned_ns, bool is_disturbed) {
    Action& action = graph_.actions[id];
    const double lasted_ns = returned_ns - called_ns;
    action.call_ns = action.work_ns > 0 ? std::min(lasted_ns / 2, costs_.stream_launch) : 0;
    double late_ns = returned_ns - gpu_.queue(id, called_ns + action.call_ns).end_ns;
    const std::vector<ActionId> chain = chain_to(id);
    double work_ns = 0;
    for (const ActionId each : chain) work_ns += graph_.actions[each].work_ns;
    const double noise_ns = costs_.stream_latency;

    // The driver does not always wait for these, and then they tell nothing of the GPU.
    const bool may_not_block = action.kind() == CallKind::free ||
                               (action.operation->is_pageable && action.engine == Engine::upload);
    if (may_not_block && late_ns < -noise_ns - most_correction * work_ns) {
      action.blocks = false;
      action.call_ns = lasted_ns;
      return;
    }
    action.return_ns = std::clamp(late_ns, 0.0, longest_return_ns(action, lasted_ns));
    late_ns -= action.return_ns;
    const bool is_small = work_ns < least_work_to_correct * noise_ns;
    if (chain.empty() || (is_small && std::abs(late_ns) <= noise_ns)) {
      action.return_ns += late_ns;
    } else if (!is_disturbed || late_ns < 0) {
      correct(chain, late_ns, is_small, id);
    }
    for (const ActionId each : chain) is_settled_[each] = true;
  }

  void correct(const std::vector<ActionId>& chain, double late_ns, bool is_small, ActionId wait) {
    std::vector<Action*> unsure;
    double work_ns = 0;
    for (const ActionId each : chain) {
      Action& action = graph_.actions[each];
      if (has_exact_kernels_ && action.engine == Engine::compute) continue;
      unsure.push_back(&action);
      work_ns += action.work_ns;
    }
    const double most_ns = is_small ? 0 : most_correction * work_ns;
    const double change_ns = std::clamp(late_ns, -most_shortening * work_ns, most_ns);
    for (Action* action : unsure) action->work_ns *= 1 + change_ns / work_ns;
    graph_.actions[chain.front()].unexplained_ns = std::max(0.0, late_ns - change_ns);
    // What is queued behind that work, as with double buffering, moves with it.
    gpu_.times[chain.front()].end_ns += late_ns;
    std::vector<bool> moves(wait + 1 - chain.front());
    moves[0] = true;
    for (ActionId id = chain.front() + 1; id <= wait; ++id) {
      const ActionId held_by = gpu_.times[id].held_by;
      if (held_by == no_action || held_by < chain.front() || !moves[held_by - chain.front()])
        continue;
      moves[id - chain.front()] = true;
      gpu_.times[id].end_ns += late_ns;
    }
    gpu_.forget_bookings();
  }

  DependencyGraph& graph_;
  const Timeline& timeline_;
  const Costs& costs_;
  GpuPlayer gpu_;
  std::vector<bool> is_settled_;
  bool sleeps_;
  bool has_exact_kernels_{!timeline_.timings.empty() &&
                          timeline_.timings.front().method == timeline::TimingMethod::exact};
};

}  // namespace

void calibrate(DependencyGraph& graph, const Timeline& timeline, const Costs& costs) {
  discount_full_queues(graph, costs);
  if (timeline.spans.empty()) {
    Calibration{graph, timeline, costs}.run();
  } else {
    take_times_from_spans(graph, timeline, costs);
  }
}

}  // namespace launchbench::advise

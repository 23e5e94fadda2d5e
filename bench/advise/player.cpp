#include "advise/player.hpp"

#include <algorithm>

namespace launchbench::advise {
namespace {

constexpr std::size_t launches_that_the_driver_holds = 1021;
// More gaps than this, before the work that is queued last, are not searched.
constexpr std::size_t most_bookings = 2 * launches_that_the_driver_holds;

// In a longer run, the GPU ends each step while the host begins the next, so the time before its
// first kernel is not added to the loop's. What holds that kernel up is earlier steps' work only
// as far as the GPU ends behind the host too.
double time_for_earlier_steps(const DependencyGraph& graph, const std::vector<ActionTimes>& times) {
  double held_ns = 0;
  for (ActionId id = 0; id < graph.actions.size(); ++id) {
    const Action& action = graph.actions[id];
    held_ns += action.held_ns + action.unexplained_ns;
    if (action.is_on_the_lane && action.is_launch())
      return std::max(0.0, times[id].start_ns - std::max(0.0, held_ns - graph.final_lag_ns));
  }
  return 0;
}

}  // namespace

double EngineTime::book(double from_ns, double amount_ns, double past_ns) {
  while (!booked_.empty() && (booked_.front().second < past_ns || booked_.size() > most_bookings))
    booked_.pop_front();
  const auto first =
      std::ranges::lower_bound(booked_, from_ns, {}, &std::pair<double, double>::second);
  double start_ns = from_ns;
  double now_ns = from_ns;
  auto next = first;
  for (; next != booked_.end() && next->first < now_ns + amount_ns; ++next) {
    amount_ns -= std::max(0.0, next->first - now_ns);
    start_ns = std::min(start_ns, next->first);
    now_ns = std::max(now_ns, next->second);
  }
  now_ns += amount_ns;
  booked_.insert(booked_.erase(first, next), {start_ns, now_ns});
  return now_ns;
}

ActionTimes& GpuPlayer::queue(ActionId id, double issued_ns) {
  const Action& action = graph_.actions[id];
  ActionTimes& own = times[id];
  own.start_ns = issued_ns + action.latency_ns;
  own.held_by = no_action;
  for (const ActionId earlier : graph_.comes_after(action)) {
    const double after_ns = times[earlier].end_ns + action.spacing_ns;
    if (after_ns <= own.start_ns) continue;
    own.start_ns = after_ns;
    own.held_by = earlier;
  }
  own.start_ns += action.held_ns;
  own.end_ns = own.start_ns + action.work_ns;
  const double ready_ns = own.held_by != no_action ? times[own.held_by].end_ns : issued_ns;
  if (action.work_ns > 0 && action.share > 0) {
    auto& [engine, last_user] =
        engines_.try_emplace({action.gpu, action.engine}, EngineTime{}, id).first->second;
    // An engine that copies needs its pause between two copies of different streams too.
    const double pause_ns = action.engine == Engine::compute ? 0 : action.spacing_ns;
    own.end_ns = std::max(
        own.start_ns + action.work_ns,
        engine.book(own.start_ns - pause_ns, action.share * action.work_ns + pause_ns, issued_ns));
    const bool has_waited_for_it = own.end_ns > own.start_ns + action.work_ns + 1;
    if (has_waited_for_it && times[last_user].end_ns < own.end_ns) own.held_by = last_user;
    if (own.end_ns > times[last_user].end_ns) last_user = id;
    own.start_ns = own.end_ns - action.work_ns;
  }
  own.end_ns += action.unexplained_ns;
  if (action.is_ahead) {
    ahead_until_ns_ = own.end_ns;
    own.end_ns = std::max(ready_ns, input_ready_ns_);
  } else if (action.work_ns > 0) {
    input_ready_ns_ = ahead_until_ns_;
  }
  if (action.blocks) own.end_ns = std::max(own.end_ns, ahead_until_ns_);
  if (action.work_ns > 0 && action.call_ns > 0) latest_work_.push_back(id);
  if (latest_work_.size() > launches_that_the_driver_holds) latest_work_.pop_front();
  return own;
}

double GpuPlayer::room_at_ns() const {
  return latest_work_.size() < launches_that_the_driver_holds ? 0
                                                              : times[latest_work_.front()].end_ns;
}

Played play(const DependencyGraph& graph) {
  GpuPlayer gpu{graph};
  double host_ns = 0;
  double gpu_ns = 0;
  for (ActionId id = 0; id < graph.actions.size(); ++id) {
    const Action& action = graph.actions[id];
    const double called_ns = std::max(host_ns + action.gap_ns, action.not_before_ns);
    host_ns = called_ns + action.call_ns;
    if (action.work_ns > 0 && action.call_ns > 0) host_ns = std::max(host_ns, gpu.room_at_ns());
    ActionTimes& times = gpu.queue(id, host_ns);
    if (action.blocks) host_ns = std::max(host_ns, times.end_ns + action.return_ns);
    times.called_ns = called_ns;
    times.returned_ns = host_ns;
    if (action.is_on_the_lane) gpu_ns = std::max(gpu_ns, times.end_ns);
  }
  if (graph.is_an_excerpt) gpu_ns -= time_for_earlier_steps(graph, gpu.times);
  return {std::move(gpu.times), std::max(host_ns, gpu_ns)};
}

}  // namespace launchbench::advise

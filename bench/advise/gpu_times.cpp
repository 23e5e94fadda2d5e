#include "advise/gpu_times.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <ranges>
#include <span>
#include <unordered_map>

#include "timeline/call_context.hpp"
#include "timeline/reading.hpp"

namespace launchbench::advise {
namespace {

using timeline::Call;
using timeline::Timeline;
using timeline::TimingMethod;

// Whatever disturbs a reading lengthens it, so the least of a few is taken. So few still follow a
// kernel that grows, and the length of a wait shows where the least is too little.
constexpr std::size_t neighbours = 3;
// A GPU that leaves a gate takes up to this long to fetch its next work. That is as long as a short
// kernel, so more readings are searched for the least among those that differ by no more.
constexpr double fetching_ns = 1000;
constexpr std::size_t further_neighbours = 4;
// An event in a graph costs more than one in a stream, but not more than this many brackets.
constexpr double most_brackets_for_a_node = 3;

// A copy holds its engine for longer than a profiler's record of it says: on an H100, events read
// 2.1 µs for one whose record has 0.85.
constexpr double unrecorded_part_of_a_copy_ns = 1250;

constexpr double slowest_copy_factor = 1.3;

// The timings of one kind of call, in the order of time. It is asked in that order too.
class Series {
 public:
  void add(std::size_t call, double ns) { samples_.emplace_back(call, ns); }

  double near(std::size_t call) {
    const auto distance = [&](std::size_t at) {
      return std::max(samples_[at].first, call) - std::min(samples_[at].first, call);
    };
    while (first_ + neighbours < samples_.size() &&
           distance(first_ + neighbours) < distance(first_))
      ++first_;
    const auto times = samples_ | std::views::values;
    const auto part = [&](std::size_t first, std::size_t end) {
      return times | std::views::take(end) | std::views::drop(first);
    };
    const double near_ns = std::ranges::min(part(first_, first_ + neighbours));
    double least_ns = near_ns;
    double most_ns = near_ns;
    double alike = 0;
    for (const double ns : part(first_ - std::min(first_, further_neighbours),
                                first_ + neighbours + further_neighbours)) {
      if (std::abs(ns - near_ns) > fetching_ns) continue;
      least_ns = std::min(least_ns, ns);
      most_ns = std::max(most_ns, ns);
      ++alike;
    }
    // The least of n even draws lies above the floor by as much as they lie apart.
    return least_ns -
           std::min((most_ns - least_ns) / std::max(1.0, alike - 1), fetching_ns / (alike + 1));
  }

 private:
  std::vector<std::pair<std::size_t, double>> samples_;
  std::size_t first_{0};
};

double work_in(const timeline::Timing& timing, const Call& call, const Operation& operation,
               const Costs& costs) {
  auto ns = static_cast<double>(timing.ns);
  if (timing.method == TimingMethod::exact)
    return ns + (operation.is_transfer() ? unrecorded_part_of_a_copy_ns : 0);
  // A call that does not wait for its work can only have delayed it.
  if (timing.method == TimingMethod::plain_events && !blocks_the_host(operation))
    ns -= static_cast<double>(call.end_ns - call.start_ns);
  return std::max(costs.least_kernel, ns - costs.event_bracket);
}

// For each call: keys for its place in the step, its operation and its family.
std::vector<std::array<std::uint64_t, 3>> keys_of(const Timeline& timeline) {
  std::unordered_map<timeline::ThreadId, timeline::CallContext> contexts;
  std::vector<std::array<std::uint64_t, 3>> keys;
  keys.reserve(timeline.calls.size());
  for (const Call& call : timeline.calls) {
    const std::uint64_t gpu = std::uint64_t{timeline.gpu_of(call) + 1} << 32U;
    const std::uint64_t operation = gpu + call.operation;
    const std::uint64_t family = gpu + timeline.operation_of(call).family;
    keys.push_back({contexts[call.thread].next(operation, family), operation, ~family});
  }
  return keys;
}

// Nothing if the graph's nodes were never timed. Events are read for a few launches, and each node
// gets the least.
std::optional<timeline::NodeTimings> node_timings_of(const Timeline& timeline, timeline::Id graph) {
  const std::size_t nodes = timeline.operations[graph].nodes.size();
  std::optional<timeline::NodeTimings> least;
  for (const timeline::NodeTimings& launch : timeline.node_timings) {
    if (launch.operation != graph || launch.ns.empty() || launch.ns.size() != nodes) continue;
    if (launch.method == TimingMethod::exact) return launch;
    if (!least) least = launch;
    for (std::size_t node = 0; node < nodes; ++node)
      least->ns[node] = std::min(least->ns[node], launch.ns[node]);
  }
  return least;
}

}  // namespace

std::vector<double> gpu_times(const Timeline& timeline, const Costs& costs) {
  const auto keys = keys_of(timeline);
  std::vector<double> times(timeline.calls.size(), -1);
  // Plain events are only good enough where there is nothing else.
  std::array<std::unordered_map<std::uint64_t, Series>, 2> good_and_rough;
  std::unordered_map<std::uint64_t, double> quickest_copy_ns;
  for (const timeline::Timing& timing : timeline.timings) {
    const std::size_t index = timeline::call_at(timeline, timing.call_ns).value_or(0);
    const Call& call = timeline.calls[index];
    const double ns = work_in(timing, call, timeline.operation_of(call), costs);
    const bool is_rough = timing.method == TimingMethod::plain_events;
    for (const std::uint64_t key : keys[index])
      good_and_rough[is_rough ? 1 : 0][key].add(index, ns);
    if (!is_rough) times[index] = ns;
    if (timing.method == TimingMethod::gated_events && timeline.operation_of(call).is_transfer()) {
      double& least_ns = quickest_copy_ns.try_emplace(keys[index][1], ns).first->second;
      least_ns = std::min(least_ns, ns);
    }
  }
  const auto estimate = [&](std::size_t index) {
    for (auto& series : good_and_rough) {
      for (const std::uint64_t key : keys[index]) {
        if (const auto found = series.find(key); found != series.end())
          return std::max(costs.least_kernel, found->second.near(index));
      }
    }
    return costs.least_kernel;
  };
  for (std::size_t index = 0; index < times.size(); ++index) {
    const Operation& operation = timeline.operation_of(timeline.calls[index]);
    if (!queues_work(operation.kind)) {
      times[index] = 0;
    } else if (operation.is_transfer() && operation.is_pageable && blocks_the_host(operation)) {
      // Most of its time is the host's, which copies it piece by piece into pinned memory.
      times[index] = costs.least_kernel +
                     costs.pinned_copy(operation.direction, static_cast<double>(operation.bytes)) -
                     costs.pinned_copy(operation.direction, 0);
    } else if (times[index] < 0) {
      times[index] = estimate(index);
    }
    // A reading of a copy includes its wait for an engine that other streams use too.
    const auto quickest = quickest_copy_ns.find(keys[index][1]);
    if (quickest != quickest_copy_ns.end() &&
        times[index] > slowest_copy_factor * (quickest->second + costs.event_bracket))
      times[index] = quickest->second;
  }
  return times;
}

std::vector<double> node_times(const Timeline& timeline, timeline::Id graph, double graph_ns,
                               const Costs& costs) {
  const auto timings = node_timings_of(timeline, graph);
  if (!timings) return {};
  std::vector<double> times{timings->ns.begin(), timings->ns.end()};
  if (!timeline.spans.empty()) return times;
  const auto sum = [&] { return std::reduce(times.begin(), times.end()); };
  // What the readings have beyond the graph's own time is the events' cost, unless branches
  // overlap.
  const double excess_ns = (sum() - graph_ns) / static_cast<double>(times.size());
  const double most_ns =
      timings->method == TimingMethod::exact ? 0 : most_brackets_for_a_node * costs.event_bracket;
  for (double& ns : times)
    ns = std::max(costs.least_kernel, ns - std::clamp(excess_ns, 0.0, most_ns));
  return times;
}

std::vector<double> node_shares(const Timeline& timeline, timeline::Id graph, double graph_ns,
                                const Costs& costs) {
  std::vector<double> shares = node_times(timeline, graph, graph_ns, costs);
  const double whole_ns =
      timeline.spans.empty() ? std::reduce(shares.begin(), shares.end()) : graph_ns;
  for (double& ns : shares) ns /= whole_ns;
  return shares;
}

}  // namespace launchbench::advise

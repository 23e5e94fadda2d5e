#include "advise/graph.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "advise/gpu_times.hpp"

namespace launchbench::advise {
namespace {

using timeline::Call;
using timeline::Time;
using timeline::Timeline;

constexpr std::size_t most_gap_names = 1000;

// Follows CUDA's rules of order: within a stream, through events, and around the default stream.
class Orderer {
 public:
  explicit Orderer(const Timeline& timeline)
      : timeline_{timeline},
        last_in_stream_(timeline.streams.size(), no_action),
        gpus_(timeline.gpus.size()) {}

  const std::vector<ActionId>& next(ActionId id, const Call& call, const Operation& operation) {
    earlier_.clear();
    const CallKind kind = operation.kind;
    const bool is_wait = kind == CallKind::wait;
    Gpu& gpu = gpus_[timeline_.gpu_of(call)];
    if (kind == CallKind::free || (is_wait && operation.scope == WaitScope::device)) {
      for (const Id stream : std::exchange(gpu.unfinished, {})) add(last_in_stream_[stream]);
    } else if (is_wait && operation.scope == WaitScope::event) {
      add_event(call.event);
    } else if (is_wait) {
      add_stream(call.stream, gpu);
    } else if (queues_work(kind) || kind == CallKind::record || kind == CallKind::order) {
      add_stream(call.stream, gpu);
      if (kind == CallKind::order) add_event(call.event);
      if (kind == CallKind::record) events_[call.event] = id;
      enqueue(id, call.stream, gpu);
    }
    return earlier_;
  }

 private:
  struct Gpu {
    std::set<Id> unfinished{};  // The streams used since the last wait for the whole device.
    std::set<Id> blocking_since_legacy{};
    ActionId last_legacy{no_action};
  };

  void add(ActionId id) {
    if (id != no_action && std::ranges::count(earlier_, id) == 0) earlier_.push_back(id);
  }

  void add_event(std::uint32_t event) {
    if (const auto recorded = events_.find(event); recorded != events_.end()) add(recorded->second);
  }

  void add_stream(Id id, const Gpu& gpu) {
    const timeline::Stream& stream = timeline_.streams[id];
    add(last_in_stream_[id]);
    if (stream.is_blocking && !gpu.blocking_since_legacy.contains(id)) add(gpu.last_legacy);
    if (!stream.is_legacy) return;
    for (const Id other : gpu.blocking_since_legacy) add(last_in_stream_[other]);
  }

  void enqueue(ActionId action, Id id, Gpu& gpu) {
    last_in_stream_[id] = action;
    gpu.unfinished.insert(id);
    if (timeline_.streams[id].is_blocking) gpu.blocking_since_legacy.insert(id);
    if (!timeline_.streams[id].is_legacy) return;
    gpu.blocking_since_legacy.clear();
    gpu.last_legacy = action;
  }

  const Timeline& timeline_;
  std::vector<ActionId> last_in_stream_;
  std::vector<Gpu> gpus_;
  std::unordered_map<std::uint32_t, ActionId> events_;
  std::vector<ActionId> earlier_;
};

// Blocks that share a multiprocessor slow one another, so each is taken to want one for itself.
double share_of_the_gpu(const Operation& operation, const timeline::Gpu& gpu) {
  const auto [x, y, z] = operation.shape.grid;
  const double blocks = static_cast<double>(x) * static_cast<double>(y * z);
  if (operation.kind != CallKind::launch || blocks == 0 || gpu.sm_count <= 0) return 1;
  return std::min(1.0, blocks / gpu.sm_count);
}

void add_work(Action& action, double work_ns, const Timeline& timeline, const Costs& costs) {
  const Operation& operation = *action.operation;
  if (!queues_work(operation.kind)) return;
  const bool is_graph = operation.kind == CallKind::graph;
  action.work_ns = work_ns;
  action.share = share_of_the_gpu(operation, timeline.gpus[action.gpu]);
  action.latency_ns = is_graph ? costs.graph_latency : costs.stream_latency;
  action.spacing_ns = costs.stream_gap;
  if (operation.direction == Direction::to_device) action.engine = Engine::upload;
  if (operation.direction == Direction::to_host) action.engine = Engine::download;
}

void add_counted_stretches(const steps::Loop& loop, DependencyGraph& graph) {
  std::vector<std::size_t> own;
  for (std::size_t index = 0; index < graph.steps.size(); ++index) {
    if (graph.steps[index].loop == &loop) own.push_back(index);
  }
  if (own.empty() || loop.counted.empty()) return;
  const auto start_of = [&](std::size_t index) { return graph.steps[index].step->start_ns; };
  // About one window's steps, on each side.
  const std::ptrdiff_t reach = std::clamp<std::ptrdiff_t>(std::ssize(own) / 16, 10, 200);
  std::vector<double> stands_for(graph.steps.size(), 1);
  for (const steps::CountedSteps& counted : loop.counted) {
    const auto next = std::ranges::lower_bound(own, counted.start_ns, {}, start_of);
    const std::vector nearby(next - std::min(reach, next - own.begin()),
                             next + std::min(reach, own.end() - next));
    for (const std::size_t index : nearby)
      stands_for[index] += counted.steps / static_cast<double>(nearby.size());
    graph.stretches.push_back({&counted, nearby});
  }
  const double on_average = loop.step_count() / static_cast<double>(own.size());
  for (const std::size_t index : own) {
    for (Action& action : graph.actions_of(graph.steps[index]))
      action.weight = stands_for[index] / on_average;
  }
}

}  // namespace

void DependencyGraph::set_comes_after(Action& action, std::span<const ActionId> earlier) {
  action.first_edge = static_cast<std::uint32_t>(edges.size());
  action.edge_count = static_cast<std::uint32_t>(earlier.size());
  edges.insert(edges.end(), earlier.begin(), earlier.end());
}

Id DependencyGraph::gap_name_of(const std::string& name, const timeline::Frame& line) {
  const auto known = std::ranges::find(gap_names, name);
  if (known != gap_names.end()) return static_cast<Id>(known - gap_names.begin());
  if (gap_names.size() == most_gap_names) return 0;
  gap_names.push_back(name);
  gap_lines.push_back(line);
  return static_cast<Id>(gap_names.size() - 1);
}

std::set<timeline::ThreadId> launching_threads(const DependencyGraph& graph) {
  std::set<timeline::ThreadId> threads;
  for (const Action& action : graph.actions) {
    if (action.is_on_the_lane && action.is_launch()) threads.insert(action.call->thread);
  }
  return threads;
}

DependencyGraph graph_of(const Timeline& timeline, const steps::RunShape& shape,
                         const Costs& costs) {
  const std::vector<double> work_ns = gpu_times(timeline, costs);
  const std::vector<bool> holes = steps::holes_before(timeline, shape.lane);
  const steps::CallIndices& lane = shape.lane.calls;
  const auto index_at = [&](Time ns) {
    const auto call = std::ranges::lower_bound(timeline.calls, ns, {}, &Call::start_ns);
    return static_cast<std::uint32_t>(call - timeline.calls.begin());
  };
  const std::uint32_t first = index_at(shape.start_ns);
  const std::uint32_t end = index_at(shape.end_ns + 1);

  DependencyGraph graph;
  graph.actions.reserve(end - first);
  Orderer orderer{timeline};
  auto position = static_cast<std::size_t>(std::ranges::lower_bound(lane, first) - lane.begin());
  Time lane_ns = shape.start_ns;
  for (std::uint32_t index = first; index < end; ++index) {
    const Call& call = timeline.calls[index];
    const Operation& operation = timeline.operation_of(call);
    Action action{.call = &call, .operation = &operation, .gpu = timeline.gpu_of(call)};
    action.is_on_the_lane = position < lane.size() && lane[position] == index;
    if (action.is_on_the_lane) {
      if (holes[position++]) lane_ns = call.start_ns;
      action.gap_ns =
          static_cast<double>(std::max<Time>(0, call.start_ns - lane_ns - call.observer_ns));
      action.call_ns = static_cast<double>(call.end_ns - call.start_ns);
      action.blocks = blocks_the_host(operation);
      graph.covered_ns +=
          static_cast<double>(std::max<Time>(0, call.start_ns - lane_ns)) + action.call_ns;
      lane_ns = std::max(lane_ns, call.end_ns);
      graph.observed_ns += action.gap_ns + action.call_ns;
    }
    add_work(action, work_ns[index], timeline, costs);
    graph.set_comes_after(action, orderer.next(index - first, call, operation));
    graph.actions.push_back(action);
  }

  for (const steps::Phase& phase : shape.main_phases()) {
    for (const steps::Loop& loop : phase.loops) {
      for (const steps::Step& step : loop.steps) {
        if (lane[step.first] >= first && lane[step.end - 1] < end)
          graph.steps.push_back(
              {lane[step.first] - first, lane[step.end - 1] + 1 - first, &loop, &step});
      }
    }
  }
  graph.is_an_excerpt = timeline.profiler.has_value();
  if (graph.is_an_excerpt) graph.covered_ns = graph.observed_ns = shape.ns();
  std::ranges::sort(graph.steps, {}, &StepActions::first);
  for (const steps::Phase& phase : shape.main_phases()) {
    for (const steps::Loop& loop : phase.loops) add_counted_stretches(loop, graph);
  }
  return graph;
}

const timeline::Detail* detail_of(const Timeline& timeline, const Action& action) {
  const Time call_ns = action.call->start_ns;
  const auto detail =
      std::ranges::lower_bound(timeline.details, call_ns, {}, &timeline::Detail::call_ns);
  return detail != timeline.details.end() && detail->call_ns == call_ns ? &*detail : nullptr;
}

}  // namespace launchbench::advise

#include "inject/log/graphs.hpp"

#include "inject/driver.hpp"
#include "inject/log/request.hpp"

namespace launchbench::inject {
namespace {

constexpr int deepest_nesting = 16;
constexpr std::size_t most_nodes_in_twins = 50'000;
constexpr std::size_t most_conditional_nodes = 10'000;
// A twin is built once the graph has been in use for long enough that this is 2% of the time.
constexpr std::int64_t use_before_a_twin_ns_a_node = std::int64_t{50} * 15'000;
constexpr std::uint64_t launches_before_a_twin = 3;
// One launch can read a node 10 µs too long, so the least of a few is used.
constexpr int launches_of_a_twin = 3;
constexpr unsigned long long flags_kept_by_a_twin =
    CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH | CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;

unsigned long long flags_of(const DriverCall& call) {
  if (call.name() == "cuGraphInstantiateWithFlags") return call.argument<unsigned long long>(2);
  if (call.name() == "cuGraphInstantiateWithParams")
    return call.argument<const CUDA_GRAPH_INSTANTIATE_PARAMS*>(2)->flags;
  return 0;
}

// The device may have changed such a node since the graph was copied.
bool is_updated_by_the_device(CUgraphNode kernel) {
  CUkernelNodeAttrValue value{};
  LB_DRIVER(cuGraphKernelNodeGetAttribute, kernel, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE,
            &value);
  return value.deviceUpdatableKernelNode.deviceUpdatable != 0;
}

}  // namespace

void Graphs::note_added_node(const DriverCall& call) {
  // From CUDA 12.3, the edges' data comes before the last two arguments.
  const bool has_edge_data = call.entry().suffix >= 2 || call.entry().version >= 12'030;
  const auto& node = *call.argument<const CUgraphNodeParams*>(has_edge_data ? 5 : 4);
  if (node.type != CU_GRAPH_NODE_TYPE_CONDITIONAL) return;
  const std::scoped_lock lock{mutex_};
  if (bodies_.size() == most_conditional_nodes) bodies_.clear();
  const CUgraph* const first = node.conditional.phGraph_out;
  bodies_[*call.argument<CUgraphNode*>(0)].assign(first, first + node.conditional.size);
}

std::optional<Operation> Graphs::work_of(CUgraphNode node, CUgraphNodeType type) {
  if (type == CU_GRAPH_NODE_TYPE_MEMSET) return Operation{.kind = CallKind::fill};
  if (type == CU_GRAPH_NODE_TYPE_MEMCPY) {
    CUDA_MEMCPY3D copy{};  // NOLINT(bugprone-invalid-enum-default-initialization): filled next.
    LB_DRIVER(cuGraphMemcpyNodeGetParams, node, &copy);
    return operation_of(copy);
  }
  CUDA_KERNEL_NODE_PARAMS given{};
  if (type != CU_GRAPH_NODE_TYPE_KERNEL ||
      LB_DRIVER(cuGraphKernelNodeGetParams, node, &given) != CUDA_SUCCESS)
    return std::nullopt;
  Operation kernel{.shape = {.grid = {given.gridDimX, given.gridDimY, given.gridDimZ},
                             .block = {given.blockDimX, given.blockDimY, given.blockDimZ},
                             .shared_bytes = given.sharedMemBytes}};
  kernels_.describe(given.func != nullptr ? given.func : reinterpret_cast<CUfunction>(given.kern),
                    kernel);
  return kernel;
}

void Graphs::read_nodes(CUgraph graph, bool is_conditional, int depth, Contents& contents) {
  if (depth > deepest_nesting) return;
  auto& ids = is_conditional ? contents.operation.conditional_nodes : contents.operation.nodes;
  for (CUgraphNode node : nodes_of(graph)) {
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
    LB_DRIVER(cuGraphNodeGetType, node, &type);
    if (auto work = work_of(node, type)) {
      contents.operation.is_pageable |= work->is_pageable && blocks_the_host(*work);
      ids.push_back(log_.id_of(std::move(*work)));
      contents.timed.push_back(node);
      if (type == CU_GRAPH_NODE_TYPE_KERNEL && is_updated_by_the_device(node))
        contents.can_have_a_twin = false;
      continue;
    }
    if (type != CU_GRAPH_NODE_TYPE_EMPTY) contents.can_have_a_twin = false;
    CUgraph child = nullptr;
    if (type == CU_GRAPH_NODE_TYPE_GRAPH &&
        LB_DRIVER(cuGraphChildGraphNodeGetGraph, node, &child) == CUDA_SUCCESS)
      read_nodes(child, is_conditional, depth + 1, contents);
    if (type != CU_GRAPH_NODE_TYPE_CONDITIONAL || !bodies_.contains(node)) continue;
    for (CUgraph body : bodies_.at(node)) read_nodes(body, true, depth + 1, contents);
  }
}

void Graphs::note_instantiation(const DriverCall& call) {
  const std::int64_t start_ns = monotonic_ns();
  const auto graph = call.argument<CUgraph>(1);
  const CaptureSafety safety;
  const std::scoped_lock lock{mutex_};
  Known& known = known_[*call.argument<CUgraphExec*>(0)];
  known = {.nodes = nodes_of(graph).size()};
  if (allowance_.left_ns(start_ns) <= 0 && latest_of_size_.contains(known.nodes)) {
    known.operation = latest_of_size_.at(known.nodes);
    log_.note("graphs_not_read",
              "It built graphs too often for each to be read, so some are listed with the kernels "
              "of another of their size.");
    return;
  }
  Contents contents;
  read_nodes(graph, false, 0, contents);
  known.may_wait = contents.operation.is_pageable;
  known.operation = latest_of_size_[known.nodes] = log_.id_of(std::move(contents.operation));
  const unsigned long long flags = flags_of(call);
  const bool wants_a_twin = contents.can_have_a_twin && !known.may_wait &&
                            contents.timed.size() > 1 && (flags & ~flags_kept_by_a_twin) == 0;
  if (wants_a_twin && nodes_in_twins_ + known.nodes <= most_nodes_in_twins)
    known.twin = GraphTwin::copy_of(graph, contents.timed, flags);
  if (known.twin) nodes_in_twins_ += known.nodes;
  allowance_.spend(monotonic_ns() - start_ns, start_ns);
}

void Graphs::drop_twin(Known& graph) {
  if (!graph.twin) return;
  const CaptureSafety safety;
  graph.twin->release();
  graph.twin.reset();
  nodes_in_twins_ -= graph.nodes;
}

void Graphs::note_change(const DriverCall& call) {
  const std::scoped_lock lock{mutex_};
  const auto known = known_.find(call.argument<CUgraphExec>(0));
  if (known == known_.end()) return;
  drop_twin(known->second);
  if (call.name() == "cuGraphExecDestroy") known_.erase(known);
  if (call.name() == "cuGraphExecUpdate")
    log_.note("graph_updated",
              "A graph was updated, and its kernels are listed as they were built.");
}

bool Graphs::holds_twins() {
  const std::scoped_lock lock{mutex_};
  return nodes_in_twins_ > 0;
}

void Graphs::forget_twins() {
  const std::scoped_lock lock{mutex_};
  for (auto& [executable, graph] : known_) graph.twin.reset();
  nodes_in_twins_ = 0;
}

Graphs::Launch Graphs::prepare_launch(CUgraphExec executable, CUstream stream, bool may_time) {
  const std::scoped_lock lock{mutex_};
  const auto found = known_.find(executable);
  if (found == known_.end()) return {log_.id_of(Contents{}.operation)};
  Known& graph = found->second;
  if (!graph.twin) return {.operation = graph.operation, .may_wait = graph.may_wait};

  const std::int64_t now_ns = monotonic_ns();
  if (graph.launches++ == 0) {
    graph.first_launch_ns = now_ns;
    graph.stream = stream;
  }
  // The driver orders the launches of one graph. Only a common stream orders a twin with them.
  if (stream != graph.stream) drop_twin(graph);
  if (!graph.twin || !may_time) return {graph.operation};
  const CaptureSafety safety;
  if (CUgraphExec built = graph.twin->executable()) {
    auto readings = graph.twin->readings();
    if (!readings) return {graph.operation};
    log_.add(timeline::NodeTimings{graph.operation, std::move(*readings),
                                   timeline::TimingMethod::gated_events});
    if (++graph.twin_launches_read < launches_of_a_twin) return {graph.operation, built};
    drop_twin(graph);
    return {graph.operation};
  }
  const auto due_ns = static_cast<std::int64_t>(graph.nodes) * use_before_a_twin_ns_a_node;
  if (graph.launches <= launches_before_a_twin || now_ns - graph.first_launch_ns < due_ns ||
      allowance_.left_ns(now_ns) <= 0)
    return {graph.operation};
  CUgraphExec twin = graph.twin->build();
  if (twin == nullptr) drop_twin(graph);
  allowance_.spend(monotonic_ns() - now_ns, now_ns);
  return {graph.operation, twin};
}

}  // namespace launchbench::inject

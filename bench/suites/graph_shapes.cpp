#include "suites/graph_shapes.hpp"

#include <algorithm>
#include <numeric>

#include "cuda/attached_tool.hpp"
#include "kernels/probes.hpp"

namespace launchbench::suites {
namespace {

cudaKernelNodeParams one_block(const void* function, unsigned threads, void** arguments) {
  cudaKernelNodeParams params{};
  params.func = const_cast<void*>(function);
  params.gridDim = 1;
  params.blockDim = threads;
  params.kernelParams = arguments;
  return params;
}

Inputs inputs_of(std::string_view shape, unsigned node, unsigned nodes) {
  if (node == 0 || shape == "independent") return {};
  if (shape == "fan") return node + 1 < nodes || nodes == 2 ? Inputs{0, 1} : Inputs{1, nodes - 2};
  if (shape == "diamond" && node % 3 == 2) return {node - 2, 1};
  if (shape == "diamond" && node % 3 == 0) return {node - 2, 2};
  return {node - 1, 1};
}

// A dataflow kernel's second argument is its node's number.
unsigned number_of(cudaGraphNode_t node) {
  cudaKernelNodeParams params{};
  LB_CHECK(cudaGraphKernelNodeGetParams(node, &params));
  return *static_cast<const unsigned*>(params.kernelParams[1]);
}

cudaError_t get_edges(cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to,
                      std::size_t* count) {
#if CUDART_VERSION >= 13000
  return cudaGraphGetEdges(graph, from, to, nullptr, count);
#else
  return cudaGraphGetEdges(graph, from, to, count);
#endif
}

Edges edges_in(cudaGraph_t graph) {
  std::size_t count = 0;
  LB_CHECK(get_edges(graph, nullptr, nullptr, &count));
  std::vector<cudaGraphNode_t> from(count);
  std::vector<cudaGraphNode_t> to(count);
  if (count > 0) LB_CHECK(get_edges(graph, from.data(), to.data(), &count));
  Edges edges;
  for (std::size_t i = 0; i < count; ++i) edges.emplace(number_of(from[i]), number_of(to[i]));
  return edges;
}

}  // namespace

Topology topology_of(std::string_view shape, unsigned nodes) {
  Topology topology(nodes);
  for (unsigned node = 0; node < nodes; ++node) topology[node] = inputs_of(shape, node, nodes);
  return topology;
}

Edges edges_of(const Topology& topology) {
  Edges edges;
  for (unsigned node = 0; node < topology.size(); ++node) {
    for (unsigned i = 0; i < topology[node].count; ++i)
      edges.emplace(topology[node].first + i, node);
  }
  return edges;
}

NodeKernel spin_nodes(SpinArguments& arguments) {
  return [&](unsigned) { return one_block(kernels::spin_function(), 1, arguments.pointers()); };
}

BuiltGraph build_by_api(const Topology& topology, const NodeKernel& kernel) {
  BuiltGraph built{.nodes = std::vector<cudaGraphNode_t>(topology.size())};
  LB_CHECK(cudaGraphCreate(built.graph.out(), 0));
  for (unsigned node = 0; node < topology.size(); ++node) {
    const cudaKernelNodeParams params = kernel(node);
    const auto [first, count] = topology[node];
    LB_CHECK(cudaGraphAddKernelNode(&built.nodes[node], built.graph,
                                    count > 0 ? &built.nodes[first] : nullptr, count, &params));
  }
  return built;
}

CaptureBuilder::CaptureBuilder(Topology topology)
    : topology_{std::move(topology)}, crosses_lanes_(topology_.size(), false) {
  // A node continues its first input's stream if it is the first to; otherwise it opens a lane.
  std::vector<bool> continued(topology_.size(), false);
  std::size_t lanes = 0;
  for (const auto [first, count] : topology_) {
    const bool continues = count > 0 && !continued[first];
    lane_of_node_.push_back(continues ? lane_of_node_[first] : lanes++);
    if (continues) continued[first] = true;
    for (unsigned input = first + (continues ? 1 : 0); input < first + count; ++input) {
      crosses_lanes_[input] = true;
    }
  }
  side_lanes_ = make_streams(lanes - 1);
  events_.resize(topology_.size() + 1);
  for (Event& event : events_) event = make_event(cudaEventDisableTiming);
}

Graph CaptureBuilder::build(cudaStream_t origin, const NodeKernel& kernel) const {
  return capture(origin, [&](cudaStream_t stream) { enqueue(stream, kernel); });
}

void CaptureBuilder::enqueue(cudaStream_t origin, const NodeKernel& kernel) const {
  const Event& junction = events_.back();
  if (!side_lanes_.empty()) LB_CHECK(cudaEventRecord(junction, origin));
  for (unsigned node = 0; node < topology_.size(); ++node) {
    const std::size_t lane = lane_of_node_[node];
    cudaStream_t stream = lane == 0 ? origin : side_lanes_[lane - 1];
    const auto [first, count] = topology_[node];
    if (count == 0 && lane != 0) LB_CHECK(cudaStreamWaitEvent(stream, junction));
    for (unsigned input = first; input < first + count; ++input) {
      if (lane_of_node_[input] != lane) LB_CHECK(cudaStreamWaitEvent(stream, events_[input]));
    }
    const cudaKernelNodeParams call = kernel(node);
    LB_CHECK(
        cudaLaunchKernel(call.func, call.gridDim, call.blockDim, call.kernelParams, 0, stream));
    if (crosses_lanes_[node]) LB_CHECK(cudaEventRecord(events_[node], stream));
  }
  for (const Stream& lane : side_lanes_) {
    LB_CHECK(cudaEventRecord(junction, lane));
    LB_CHECK(cudaStreamWaitEvent(origin, junction));
  }
}

NodeKernel Dataflow::kernel() {
  return [this](unsigned node) {
    node_ = node;
    arguments_ = {static_cast<void*>(&values_address_), &node_, &topology_[node].first,
                  &topology_[node].count};
    return one_block(kernels::dataflow_function(), 32, arguments_.data());
  };
}

Verdict Dataflow::verdict_on(cudaGraph_t graph, cudaStream_t stream) const {
  if (edges_in(graph) != edges_of(topology_)) return {"the graph's edges are not those asked for"};
  values_.poison();
  const GraphExec executable = instantiate(graph);
  LB_CHECK(cudaGraphLaunch(executable, stream));
  std::vector<unsigned> expected;
  for (const auto [first, count] : topology_) {
    expected.push_back(
        std::accumulate(expected.begin() + first, expected.begin() + first + count, 1U));
  }
  return matches(values_, [&](std::size_t node) { return expected[node]; });
}

Axis node_counts(std::string values) {
  return numbers("nodes", std::move(values)).within(1, 100'000);
}

Work replaying(cudaGraphExec_t graph) {
  // The range would add to a host time, and only a profiler can see it.
  return {.launch = [graph, profiled = attached_tool().has_value()](cudaStream_t stream) {
    std::optional<Range> range;
    if (profiled) range.emplace("replay");
    LB_CHECK(cudaGraphLaunch(graph, stream));
  }};
}

}  // namespace launchbench::suites

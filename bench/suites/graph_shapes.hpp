// Graphs of kernels in several shapes, built by either API.
#pragma once

#include <functional>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "suites/launch_api.hpp"

namespace launchbench::suites {

/// The run of earlier nodes that a node depends on.
struct Inputs {
  unsigned first{0};
  unsigned count{0};
};
using Topology = std::vector<Inputs>;
using Edges = std::set<std::pair<unsigned, unsigned>>;

/// "chain"; "diamond", a chain of A → (B, C) → D; "fan", out from one node and in to another;
/// or "independent".
Topology topology_of(std::string_view shape, unsigned nodes);
Edges edges_of(const Topology& topology);

/// The kernel of a node. What it points to must stay valid until the next call.
using NodeKernel = std::function<cudaKernelNodeParams(unsigned node)>;
NodeKernel spin_nodes(SpinArguments& arguments);

struct BuiltGraph {
  Graph graph{};
  std::vector<cudaGraphNode_t> nodes{};
};
BuiltGraph build_by_api(const Topology& topology, const NodeKernel& kernel);

/// Builds by stream capture, forking and joining streams through events.
class CaptureBuilder {
 public:
  /// Creates the streams and events now, since that cannot happen during a capture.
  explicit CaptureBuilder(Topology topology);
  [[nodiscard]] Graph build(cudaStream_t origin, const NodeKernel& kernel) const;

 private:
  void enqueue(cudaStream_t origin, const NodeKernel& kernel) const;

  Topology topology_;
  std::vector<std::size_t> lane_of_node_;
  std::vector<bool> crosses_lanes_;
  std::vector<Stream> side_lanes_;  ///< Lane 0 is the origin stream.
  std::vector<Event> events_;       ///< One for each node, and a last one to fork and join.
};

/// Kernels that each add up their inputs' results, so that a missing edge changes the output.
class Dataflow {
 public:
  explicit Dataflow(Topology topology) : topology_{std::move(topology)} {}

  NodeKernel kernel();
  /// Runs a graph built from `kernel()`, and checks its edges and its output.
  Verdict verdict_on(cudaGraph_t graph, cudaStream_t stream) const;

 private:
  Topology topology_;
  DeviceBuffer<unsigned> values_{topology_.size()};
  unsigned* values_address_{values_.data()};
  unsigned node_{0};
  std::array<void*, 4> arguments_{};
};

/// An axis `nodes`.
Axis node_counts(std::string values);
/// Work that launches `graph` inside an NVTX range.
Work replaying(cudaGraphExec_t graph);

}  // namespace launchbench::suites

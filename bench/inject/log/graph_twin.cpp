#include "inject/log/graph_twin.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "inject/driver.hpp"
#include "inject/gpu_timer.hpp"

namespace launchbench::inject {
namespace {

struct Edges {
  std::vector<CUgraphNode> from;
  std::vector<CUgraphNode> to;
};

// The headers of CUDA 12 and 13 give these two names to different versions.
Edges edges_of(CUgraph graph) {
  const auto get = [&](CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* data, size_t* count) {
    return LB_CALL_AS(CUresult(CUgraph, CUgraphNode*, CUgraphNode*, CUgraphEdgeData*, size_t*),
                      driver(), "cuGraphGetEdges_v2", graph, from, to, data, count);
  };
  std::size_t count = 0;
  get(nullptr, nullptr, nullptr, &count);
  Edges edges{std::vector<CUgraphNode>(count), std::vector<CUgraphNode>(count)};
  std::vector<CUgraphEdgeData> data(count);
  if (count > 0) get(edges.from.data(), edges.to.data(), data.data(), &count);
  return edges;
}

bool add_edges(CUgraph graph, const Edges& edges) {
  return LB_CALL_AS(CUresult(CUgraph, const CUgraphNode*, const CUgraphNode*, size_t), driver(),
                    "cuGraphAddDependencies", graph, edges.from.data(), edges.to.data(),
                    edges.from.size()) == CUDA_SUCCESS;
}

// Null if it fails. `after` may be null.
CUgraphNode add_event_node(CUgraph graph, CUgraphNode after, CUevent& event) {
  CUgraphNode node = nullptr;
  if (LB_DRIVER(cuEventCreate, &event, CU_EVENT_DEFAULT) == CUDA_SUCCESS) {
    LB_DRIVER(cuGraphAddEventRecordNode, &node, graph, after != nullptr ? &after : nullptr,
              after != nullptr ? 1U : 0U, event);
  }
  return node;
}

}  // namespace

std::vector<CUgraphNode> nodes_of(CUgraph graph) {
  std::size_t count = 0;
  LB_DRIVER(cuGraphGetNodes, graph, nullptr, &count);
  std::vector<CUgraphNode> nodes(count);
  if (count > 0) LB_DRIVER(cuGraphGetNodes, graph, nodes.data(), &count);
  return nodes;
}

std::optional<GraphTwin> GraphTwin::copy_of(CUgraph original, const std::vector<CUgraphNode>& timed,
                                            unsigned long long flags) {
  GraphTwin twin;
  twin.flags_ = flags;
  twin.timed_ = timed.size();
  if (LB_DRIVER(cuGraphClone, &twin.graph_, original) != CUDA_SUCCESS) return std::nullopt;
  std::set<CUgraphNode> listed;
  for (CUgraphNode node : timed) {
    LB_DRIVER(cuGraphNodeFindInClone, &twin.nodes_.emplace_back().handle, node, twin.graph_);
    listed.insert(twin.nodes_.back().handle);
  }
  for (CUgraphNode node : nodes_of(twin.graph_)) {
    if (!listed.contains(node)) twin.nodes_.push_back({node});
  }
  return twin;
}

// Edges are only added, so the twin keeps every order that the graph has.
bool GraphTwin::add_events() {
  const Edges given = edges_of(graph_);
  std::map<CUgraphNode, std::pair<Node*, CUgraphNode>> with_its_event;
  for (Node& node : nodes_) {
    CUgraphNode event_node = add_event_node(graph_, node.handle, node.done);
    if (event_node == nullptr) return false;
    with_its_event[node.handle] = {&node, event_node};
  }
  Edges added;
  for (std::size_t i = 0; i < given.from.size(); ++i) {
    const auto [earlier, event_node] = with_its_event.at(given.from[i]);
    with_its_event.at(given.to[i]).first->after.push_back(earlier->done);
    added.from.push_back(event_node);
    added.to.push_back(given.to[i]);
  }
  CUgraphNode start_node = add_event_node(graph_, nullptr, start_);
  for (Node& node : nodes_) {
    if (!node.after.empty()) continue;
    node.after.push_back(start_);
    added.from.push_back(start_node);
    added.to.push_back(node.handle);
  }
  return start_node != nullptr && add_edges(graph_, added);
}

CUgraphExec GraphTwin::build() {
  if (add_events()) LB_DRIVER(cuGraphInstantiateWithFlags, &executable_, graph_, flags_);
  return executable_;
}

std::optional<std::vector<std::int64_t>> GraphTwin::readings() const {
  std::vector<std::int64_t> all(timed_, INT64_MAX);
  // From the end, which is the part that is likely not to be ready.
  for (std::size_t i = timed_; i-- > 0;) {
    for (CUevent earlier : nodes_[i].after) {
      const auto ns = ns_between_events(earlier, nodes_[i].done);
      if (!ns) return std::nullopt;
      all[i] = std::min(all[i], *ns);
    }
  }
  return all;
}

// The driver puts off freeing what is still running.
void GraphTwin::release() {
  if (executable_ != nullptr) LB_DRIVER(cuGraphExecDestroy, executable_);
  LB_DRIVER(cuGraphDestroy, graph_);
  for (const Node& node : nodes_) {
    if (node.done != nullptr) LB_DRIVER(cuEventDestroy, node.done);
  }
  if (start_ != nullptr) LB_DRIVER(cuEventDestroy, start_);
}

}  // namespace launchbench::inject

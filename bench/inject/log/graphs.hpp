// Follows the program's graphs, so that a launch of one is known by what is in it.
#pragma once

#include <map>

#include "inject/log/allowance.hpp"
#include "inject/log/event_log.hpp"
#include "inject/log/graph_twin.hpp"
#include "inject/log/kernel_facts.hpp"

namespace launchbench::inject {

/// Any thread may use it.
class Graphs {
 public:
  Graphs(EventLog& log, KernelFacts& kernels) : log_{log}, kernels_{kernels} {}

  /// These two come after a call that succeeded.
  void note_added_node(const DriverCall& call);
  void note_instantiation(const DriverCall& call);
  /// Before a call that changes or destroys an executable graph.
  void note_change(const DriverCall& call);
  bool holds_twins();
  /// Once a context is gone, and with it whatever it held of ours.
  void forget_twins();

  struct Launch {
    timeline::Id operation{0};
    CUgraphExec twin{nullptr};  ///< To be launched instead, if it is not null.
    bool may_wait{false};       ///< For the GPU, as it does to copy into pageable memory.
  };
  Launch prepare_launch(CUgraphExec executable, CUstream stream, bool may_time);

 private:
  struct Known {
    timeline::Id operation{0};
    std::size_t nodes{0};
    bool may_wait{false};
    std::optional<GraphTwin> twin{};
    int twin_launches_read{0};
    CUstream stream{nullptr};
    std::int64_t first_launch_ns{0};
    std::uint64_t launches{0};
  };
  struct Contents {
    Operation operation{.kind = CallKind::graph, .api = "cuGraphLaunch"};
    std::vector<CUgraphNode> timed{};
    bool can_have_a_twin{true};
  };

  void read_nodes(CUgraph graph, bool is_conditional, int depth, Contents& contents);
  std::optional<Operation> work_of(CUgraphNode node, CUgraphNodeType type);
  void drop_twin(Known& graph);

  EventLog& log_;
  KernelFacts& kernels_;
  /// A program may build a graph in every step. Reading them all would slow it.
  Allowance<100, 20'000'000> allowance_;
  std::mutex mutex_;
  std::map<CUgraphExec, Known> known_;
  std::map<CUgraphNode, std::vector<CUgraph>> bodies_;  ///< Of conditional nodes.
  std::map<std::size_t, timeline::Id> latest_of_size_;
  std::size_t nodes_in_twins_{0};
};

}  // namespace launchbench::inject

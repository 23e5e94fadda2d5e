// A graph's kernels have no calls of their own to put events around. So a few launches go to a
// twin: a copy of the graph with the same work, and an event after each node.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace launchbench::inject {

std::vector<CUgraphNode> nodes_of(CUgraph graph);

/// It frees nothing when it is destroyed, since its context may be gone: call `release`.
class GraphTwin {
 public:
  /// `timed` are the nodes of `original` to give readings for. Nothing if it cannot be copied.
  static std::optional<GraphTwin> copy_of(CUgraph original, const std::vector<CUgraphNode>& timed,
                                          unsigned long long flags);

  /// Null if it cannot be built.
  CUgraphExec build();
  /// Null until it is built.
  [[nodiscard]] CUgraphExec executable() const { return executable_; }
  /// Of its latest launch. Nothing while that is still running.
  [[nodiscard]] std::optional<std::vector<std::int64_t>> readings() const;
  void release();

 private:
  struct Node {
    CUgraphNode handle{nullptr};
    CUevent done{nullptr};
    std::vector<CUevent> after{};  ///< It starts when the last of these has passed.
  };

  bool add_events();

  CUgraph graph_{nullptr};
  CUgraphExec executable_{nullptr};
  unsigned long long flags_{0};
  CUevent start_{nullptr};
  std::vector<Node> nodes_;  ///< The timed ones come first.
  std::size_t timed_{0};
};

}  // namespace launchbench::inject

// The changes that `advise` knows. Each edits a copy of the dependency graph.
#pragma once

#include <functional>
#include <map>

#include "advise/player.hpp"

namespace launchbench::advise {

enum class ChangeKind : std::uint8_t {
  graph,
  graph_of_several_steps,
  static_cache,
  streams,
  prefetch,
  host_beside_gpu,
  loader_workers,
  more_workers,
  inner_waits,
  closing_waits,
  fetches,
  pinned_memory,
  merged_uploads,
  merged_downloads,
  allocations,
  spinning,
  tf32,
  half_precision,
  fusion,
};

struct Change {
  ChangeKind kind{ChangeKind::graph};
  DependencyGraph graph{};
  std::vector<ActionId> touched{};  ///< The calls that it replaces, moves or removes.
  /// For the graphs among those, by operation: the share of their time that it changes.
  std::map<Id, double> shares_of_graphs{};
};

/// What every change starts from.
struct Baseline {
  const timeline::Timeline& timeline;
  const DependencyGraph& graph;
  const Costs& costs;
};

/// Each gives nothing where it does not apply.
std::optional<Change> capture_graphs(const Baseline& baseline);
/// Only the longest run of calls in each step. `kept_share` of the time to make them stays.
std::optional<Change> capture_longest_parts(const Baseline& baseline, double kept_share = 0);
std::optional<Change> drop_waits(const Baseline& baseline);
/// The waits of JAX, which are no calls.
std::optional<Change> drop_fetches(const Baseline& baseline);
std::optional<Change> wait_a_step_later(const Baseline& baseline);
std::optional<Change> give_the_loader_workers(const Baseline& baseline);
std::optional<Change> pin_memory(const Baseline& baseline);
std::optional<Change> merge_small_copies(const Baseline& baseline, Direction direction);
std::optional<Change> allocate_once(const Baseline& baseline);
std::optional<Change> spin_in_waits(const Baseline& baseline);

/// Edits each of the lane's actions for which `edit` gives true.
std::optional<Change> edit_each(const Baseline& baseline, ChangeKind kind,
                                const std::function<bool(Action&)>& edit);
/// The action stays in the graph, to pass on the order of those around it.
void remove(Action& action);

bool can_be_captured(const Action& action);
/// A wait, or a copy of a value that the host wants at once.
bool stalls(const Action& action);
/// The index in `step` at which the stalls that end it begin.
std::size_t closing_stalls(std::span<const Action> step);

}  // namespace launchbench::advise

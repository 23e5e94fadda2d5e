// With no reference, the configurations vouch for each other. None is trusted for coming first.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "tune/search/output_inspector.hpp"

namespace launchbench::tune {

/// One of the different outputs that a problem's configurations give.
struct OutputKind {
  std::size_t votes{0};
  double share_undone{0};  ///< Where it is another kind with part left undone, how much.
};

/// The index of the kind that can be called right, if any. The commonest wins, but not one that is
/// another with part left undone: either might be right. A tie goes to the complete kind only where
/// the others lack a quarter of it or more.
std::optional<std::size_t> find_consensus(const std::vector<OutputKind>& kinds);

/// Candidates of one problem whose outputs have the same types and sizes.
using Peers = std::vector<const BoundCandidate*>;

/// Peers, sorted by the output that they give.
struct Vote {
  std::vector<Examined> representatives{};  ///< One for each kind.
  std::vector<OutputKind> kinds{};
  std::vector<std::set<const Variant*>> supporters{};  ///< Of each kind.
  Peers unsorted{};                              ///< Those that are like none of the kinds so far.
  std::map<std::size_t, double> share_undone{};  ///< Of a kind's output, by their numbers.
  std::map<std::size_t, Record> failures{};      ///< Of those that went wrong, and so have no vote.

  [[nodiscard]] std::size_t voters() const;
  /// Whether the unsorted can no longer change the result, or there are too many kinds to go on.
  [[nodiscard]] bool is_over() const;
  [[nodiscard]] std::optional<std::size_t> winner() const;
};

/// Each round takes a representative from the unsorted, and compares the others with it. So a
/// worker holds only one reference output.
Vote hold_vote(OutputInspector& inspector, const Peers& peers);

}  // namespace launchbench::tune

// With no reference, the configurations vouch for each other. None is trusted for coming first.
#pragma once

#include <optional>
#include <vector>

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

}  // namespace launchbench::tune

#include "tune/search/consensus.hpp"

#include <algorithm>

namespace launchbench::tune {
namespace {

// Less than this may be a border that a stencil rightly leaves alone.
constexpr double plainly_partial = 0.25;

}  // namespace

std::optional<std::size_t> find_consensus(const std::vector<OutputKind>& kinds) {
  if (kinds.empty()) return std::nullopt;
  const std::size_t most_votes = std::ranges::max(kinds, {}, &OutputKind::votes).votes;
  std::vector<std::size_t> contenders;
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    if (kinds[i].votes == most_votes && kinds[i].share_undone < plainly_partial)
      contenders.push_back(i);
  }
  if (contenders.size() != 1) return std::nullopt;
  const bool is_complete = kinds[contenders.front()].share_undone == 0;
  return is_complete ? std::optional{contenders.front()} : std::nullopt;
}

}  // namespace launchbench::tune

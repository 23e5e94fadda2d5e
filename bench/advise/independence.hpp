// Which of a step's kernels and copies may run side by side, as far as their addresses show.
#pragma once

#include "advise/graph.hpp"

namespace launchbench::advise {

struct Independence {
  /// For each of the step's kernels and copies, the earlier ones whose memory it uses.
  std::vector<std::vector<std::size_t>> needs{};
  /// The host memory that a copy fills is the source of an upload, so results feed the input.
  bool feeds_back{false};
};

/// `work` are the actions of one step that queue work. Nothing unless a close look covered them
/// all. A kernel with no visible pointer is taken to use all memory.
std::optional<Independence> independence_of(const std::vector<const Action*>& work,
                                            const timeline::Timeline& timeline);

}  // namespace launchbench::advise

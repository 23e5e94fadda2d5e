#include "tune/consensus.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace launchbench::tune {

std::string lacks_metric(std::size_t other_kind) {
  return fmt::format("lacks_part_of_{}", other_kind);
}

std::string exceeds_metric(std::size_t other_kind) {
  return fmt::format("completes_{}", other_kind);
}

std::vector<std::string> stored_outputs(const Job& job, const std::string& folder,
                                        std::size_t kind) {
  std::vector<std::string> files;
  for (const Buffer& buffer : job.buffers) {
    if (buffer.is_output())
      files.push_back(fmt::format("{}/kind{}-output{}", folder, kind, files.size()));
  }
  return files;
}

Consensus find_consensus(const std::vector<Metrics>& surveys) {
  // The last entry counts the outputs that came after the store was full.
  std::vector<std::size_t> votes(max_kinds_of_output + 1, 0);
  std::vector<bool> partial(votes.size(), false);
  for (const Metrics& survey : surveys) {
    const auto kind = static_cast<std::size_t>(survey.at(kind_metric));
    ++votes.at(kind);
    for (std::size_t other = 0; other < kind; ++other) {
      if (survey.contains(lacks_metric(other))) partial[kind] = true;
      if (survey.contains(exceeds_metric(other))) partial[other] = true;
    }
  }
  Consensus consensus{.votes = std::ranges::max(votes), .voters = surveys.size()};
  for (std::size_t kind = 0; kind < votes.size(); ++kind) {
    if (votes[kind] != consensus.votes || partial[kind]) continue;
    if (consensus.kind || kind == max_kinds_of_output) return {.voters = surveys.size()};
    consensus.kind = kind;
  }
  return consensus;
}

}  // namespace launchbench::tune

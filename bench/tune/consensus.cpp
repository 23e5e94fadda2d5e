#include "tune/consensus.hpp"

#include <fmt/format.h>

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
  std::vector<double> undone(votes.size(), 0);
  std::vector<bool> blank(votes.size(), false);
  for (const Metrics& survey : surveys) {
    const auto kind = static_cast<std::size_t>(survey.at(kind_metric));
    const auto share = [&](const std::string& name) {
      return survey.contains(name) ? survey.at(name) : 0;
    };
    ++votes.at(kind);
    if (survey.contains(blank_metric)) blank[kind] = true;
    for (std::size_t other = 0; other < kind; ++other) {
      undone[kind] = std::max(undone[kind], share(lacks_metric(other)));
      undone[other] = std::max(undone[other], share(exceeds_metric(other)));
    }
  }
  // Less than this may be a border that a stencil rightly leaves alone.
  constexpr double plainly_partial = 0.25;
  Consensus consensus{.votes = std::ranges::max(votes), .voters = surveys.size()};
  for (std::size_t kind = 0; kind < votes.size(); ++kind) {
    if (votes[kind] != consensus.votes || undone[kind] >= plainly_partial) continue;
    if (consensus.kind || undone[kind] > 0 || kind == max_kinds_of_output)
      return {.voters = surveys.size()};
    consensus.kind = kind;
    consensus.blank = blank[kind];
  }
  return consensus;
}

}  // namespace launchbench::tune

// With no reference, the configurations vouch for each other. None is trusted for coming first.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/record.hpp"
#include "tune/job.hpp"

namespace launchbench::tune {

/// How many different outputs of one problem are kept.
inline constexpr std::size_t max_kinds_of_output = 32;

/// A survey's metrics: the kind of output, and for a new kind, how it relates to earlier ones.
inline constexpr const char* kind_metric = "output_kind";
std::string lacks_metric(std::size_t other_kind);
std::string exceeds_metric(std::size_t other_kind);
/// The file for each of the job's outputs.
std::vector<std::string> stored_outputs(const Job& job, const std::string& folder,
                                        std::size_t kind);

struct Consensus {
  std::optional<std::size_t> kind{};  ///< Nothing when no kind can be called right.
  std::size_t votes{0};
  std::size_t voters{0};
};

/// The commonest kind wins. A kind that is another one with part left undone cannot win, and if
/// it is the commoner of the two, nothing does.
Consensus find_consensus(const std::vector<Metrics>& surveys);

}  // namespace launchbench::tune

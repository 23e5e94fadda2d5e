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

/// A survey's metrics: the kind of output, and for a new kind, whether it is blank and what share
/// of an earlier kind it lacks or adds.
inline constexpr const char* blank_metric = "output_is_blank";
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
  bool blank{
      false};  ///< The winner is all zeros or infinities, so agreeing with it proves nothing.
};

/// The commonest kind wins, but not one that is another with part left undone: either might be
/// right. A tie goes to the complete kind only where the others lack a quarter of it or more.
Consensus find_consensus(const std::vector<Metrics>& surveys);

}  // namespace launchbench::tune

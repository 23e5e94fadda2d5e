// What a worker reports of a configuration's output, for the vote among configurations.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tune/job/job.hpp"

namespace launchbench::tune {

/// How many different outputs of one problem are kept.
inline constexpr std::size_t max_kinds_of_output = 32;

struct Survey {
  std::size_t kind{0};  ///< The first stored output that it matches, or the next free number.
  bool blank{false};    ///< This and the rest are set only for a new kind.
  std::map<std::size_t, double> lacks{};  ///< The share of an earlier kind that it leaves undone.
  std::map<std::size_t, double> completes{};  ///< The share that an earlier kind leaves undone.
};

std::string encode(const Survey& survey);
Survey decode_survey(const std::string& answer);
/// The file for each of the job's outputs.
std::vector<std::string> stored_outputs(const Job& job, const std::string& folder,
                                        std::size_t kind);

}  // namespace launchbench::tune

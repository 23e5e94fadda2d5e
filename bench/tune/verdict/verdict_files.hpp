// The verdict in the forms that programs read. docs/formats.md describes each.
#pragma once

#include <string>

#include "tune/verdict/standings.hpp"

namespace launchbench::tune {

/// The `tuning` member of results.json.
std::string tuning_json(const Standings& standings);
std::string best_header(const Standings& standings);
/// Writes swap.json, and the code that it names. For a finished job; nothing without a capture.
void write_swap_file(const Standings& standings, const fs::path& folder);
/// verdict.txt, and for a finished job best.json, best.h and what `try` needs.
void write_verdict_files(const Standings& standings, const fs::path& folder);

/// The values that were chosen for a candidate, without those that make its problem.
AxisPoint tunables_of(const Standings& standings, const TimedCandidate& candidate);

}  // namespace launchbench::tune

// From a sweep's rows to what can be said about each problem.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "run/executor.hpp"
#include "tune/compile/experiment.hpp"
#include "tune/verdict/ranking.hpp"

namespace launchbench::tune {

/// All that is known about one problem size.
struct ProblemVerdict {
  Ranking ranking{};
  std::set<std::string> checked_against{};
  std::int64_t suggested_threads{0};
  std::optional<Summary> suggested{};  ///< That block size, or the swept one nearest to it.
  std::string why_not_suggested{};     ///< Why that block itself has no time.
  std::optional<Summary> by_stream{};  ///< The best, launched back to back...
  std::optional<Summary> by_graph{};   ///< ...and replayed as a graph.
};

/// Ranks each problem's rows, and marks those that tie for best.
std::vector<ProblemVerdict> rank_problems(const Experiment& experiment, std::vector<Summary>& rows);
/// Measures what a verdict needs beyond its ranking: the block that the occupancy calculator
/// suggests, and stream against graph. `plan` supplies the settings.
void follow_up(Executor& executor, Experiment& experiment, const std::vector<Summary>& rows,
               std::vector<ProblemVerdict>& verdicts, Plan plan);

enum class LaunchBound : std::uint8_t { yes, no, gpu_was_shared, too_slow_to_be_launches };
/// All three rows must be measured.
LaunchBound is_launch_bound(const Summary& best, const Summary& by_stream, const Summary& by_graph);

std::int64_t threads_of(const Summary& row);

}  // namespace launchbench::tune

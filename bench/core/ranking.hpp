// Which of several times is the best, for `tune`, Python's `compare` and `launchbench-judge`.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/summary.hpp"

namespace launchbench {

struct Ranking {
  std::vector<std::size_t> order{};      ///< Fastest first; rows with no time come last.
  std::vector<std::size_t> tied{};       ///< The best, and those that cannot be told from it.
  std::vector<std::size_t> undecided{};  ///< Too noisy, too coarse or by another timer to tell.
};

bool is_rough(const Summary& row);
/// Whether one step of the timer is so much of the time that equal readings prove nothing.
bool is_too_coarse(const Summary& row);

/// Its time under a lasting load, where that was measured.
std::optional<double> sustained_ns_of(const Summary& row);
/// How many times as long `row` takes as `best`: under a lasting load, if both have that time.
double slowdown(const Summary& row, const Summary& best);

/// Ranks the rows at `indices`. A row ties with the best when it is within 2% or one timer tick of
/// it, or within 3.5% or two ticks with overlapping intervals. A row that was compared with a
/// reference comes before any that was not. A rough row neither wins nor ties, unless all are
/// rough.
///
/// Where rows have a time under a lasting load, that ranks them, and 3.5% is always a tie. The
/// others are taken to slow down as the fastest of those does.
Ranking rank(const std::vector<Summary>& rows, const std::vector<std::size_t>& indices);
/// The same by the medians alone.
Ranking rank_by_median(const std::vector<Summary>& rows, const std::vector<std::size_t>& indices);
/// Whether its times alone put `row` behind `best`. Neither a missing check nor the host's delays
/// may be what does so.
bool is_ruled_out(Summary row, const Summary& best);

}  // namespace launchbench

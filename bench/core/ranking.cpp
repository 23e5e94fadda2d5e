#include "core/ranking.hpp"

#include <algorithm>
#include <tuple>

#include "core/power_limit.hpp"

namespace launchbench {
namespace {

// Identical code differs this much with where it is loaded, so intervals alone would split it.
constexpr double always_tied = 0.02;
// However wide the intervals, a variant 5% slower must stay out.
constexpr double at_most_tied = 0.035;
// Equal readings prove nothing where one step of the timer is more of the time than this.
constexpr double coarsest_tie = 0.1;
// Converted timestamps stray a nanosecond or two from whole ticks.
constexpr double tick_rounding_ns = 2;

// A repetition's configurations share their buffers, and where those lie in memory can move all
// the times together. That widens each interval, yet leaves the order in no doubt.
bool loses_every_repetition(const Summary& row, const Summary& best) {
  return row.repetitions.size() >= 3 &&
         std::ranges::equal(row.repetitions, best.repetitions,
                            [](const auto& ours, const auto& theirs) {
                              return ours.median_ns > (1 + at_most_tied) * theirs.median_ns;
                            });
}

}  // namespace

bool is_rough(const Summary& row) {
  return row.warnings.contains(Warning::rough);
}

bool is_too_coarse(const Summary& row) {
  return row.resolution_ns > coarsest_tie * row.median_ns;
}

std::optional<double> sustained_ns_of(const Summary& row) {
  const auto sustained = row.metrics.find(sustained_metric);
  if (sustained == row.metrics.end()) return std::nullopt;
  // A loop can be the quicker only through its warm caches, which the median may be meant to lack.
  return std::max(sustained->second, row.median_ns);
}

double slowdown(const Summary& row, const Summary& best) {
  const auto own_ns = sustained_ns_of(row);
  const auto best_ns = sustained_ns_of(best);
  return own_ns && best_ns ? *own_ns / *best_ns : row.median_ns / best.median_ns;
}

namespace {

void stretch(Summary& row, double factor) {
  row.median_ns *= factor;
  if (row.interval) row.interval = {factor * row.interval->low, factor * row.interval->high};
  for (Repetition& repetition : row.repetitions) repetition.median_ns *= factor;
}

Ranking rank_alike(const std::vector<Summary>& rows, std::vector<std::size_t> indices,
                   double tied_share) {
  std::ranges::stable_sort(indices, {}, [&](std::size_t i) {
    return std::tuple{rows[i].outcome, !rows[i].verified, rows[i].median_ns};
  });
  Ranking ranking{.order = std::move(indices)};
  for (const std::size_t index : ranking.order) {
    const Summary& best = rows[ranking.order.front()];
    const Summary& row = rows[index];
    if (!row.measured() || row.verified != best.verified) break;
    const double gap = row.median_ns - best.median_ns;
    const bool overlaps = row.interval && best.interval && row.interval->low <= best.interval->high;
    const double tick_ns = std::max(row.resolution_ns, best.resolution_ns) + tick_rounding_ns;
    const bool close = gap <= std::max(tied_share * best.median_ns, tick_ns) ||
                       (overlaps && gap <= std::max(at_most_tied * best.median_ns, 2 * tick_ns));
    const bool other_timer = row.point.timer != best.point.timer;
    if (&row == &best || (close && !is_too_coarse(best) && !other_timer)) {
      ranking.tied.push_back(index);
    } else if (close || other_timer || (overlaps && !loses_every_repetition(row, best))) {
      ranking.undecided.push_back(index);
    }
  }
  return ranking;
}

Ranking rank_with_rough(const std::vector<Summary>& rows, const std::vector<std::size_t>& indices,
                        double tied_share) {
  std::vector<std::size_t> firm;
  std::vector<std::size_t> rough;
  for (const std::size_t index : indices) (is_rough(rows[index]) ? rough : firm).push_back(index);
  Ranking ranking = rank_alike(rows, firm, tied_share);
  if (ranking.tied.empty()) return rank_alike(rows, indices, tied_share);

  const Summary& best = rows[ranking.tied.front()];
  std::ranges::stable_sort(rough, {}, [&](std::size_t i) { return rows[i].median_ns; });
  for (const std::size_t index : rough) {
    if (rows[index].median_ns <= (1 + at_most_tied) * best.median_ns)
      ranking.undecided.push_back(index);
  }
  ranking.order.insert(ranking.order.end(), rough.begin(), rough.end());
  const std::set<std::size_t> tied{ranking.tied.begin(), ranking.tied.end()};
  std::ranges::stable_sort(ranking.order, {}, [&](std::size_t i) {
    const bool is_unchecked = best.verified && !rows[i].verified && !is_rough(rows[i]);
    return std::tuple{!tied.contains(i), rows[i].outcome, is_unchecked, rows[i].median_ns};
  });
  return ranking;
}

}  // namespace

Ranking rank_by_median(const std::vector<Summary>& rows, const std::vector<std::size_t>& indices) {
  return rank_with_rough(rows, indices, always_tied);
}

Ranking rank(const std::vector<Summary>& rows, const std::vector<std::size_t>& indices) {
  const Summary* leader = nullptr;
  for (const std::size_t index : indices) {
    const Summary& row = rows[index];
    if (sustained_ns_of(row) && (leader == nullptr || row.median_ns < leader->median_ns))
      leader = &row;
  }
  if (leader == nullptr) return rank_by_median(rows, indices);

  std::vector<Summary> under_load(rows.size());
  for (const std::size_t index : indices) {
    const Summary& model = sustained_ns_of(rows[index]) ? rows[index] : *leader;
    under_load[index] = rows[index];
    stretch(under_load[index], sustained_ns_of(model).value_or(0) / model.median_ns);
  }
  // Each has had one load, and the clock that a load settles at drifts with the temperature.
  return rank_with_rough(under_load, indices, at_most_tied);
}

bool is_ruled_out(Summary row, const Summary& best) {
  const auto busy = row.metrics.find("busy_ns");
  const bool is_busy_for_longer = busy != row.metrics.end() && busy->second > best.median_ns;
  if (row.warnings.contains(Warning::gate_opened) && !is_busy_for_longer) return false;
  row.verified = best.verified;
  const Ranking ranking = rank({best, row}, {0, 1});
  return ranking.tied == std::vector<std::size_t>{0} && ranking.undecided.empty();
}

}  // namespace launchbench

#include "tune/search/contenders.hpp"

#include <algorithm>
#include <numeric>
#include <set>

namespace launchbench::tune {
namespace {

constexpr std::size_t always_kept = 3;
// What the state of the caches can add to a launch: about the time to fill L2 from memory.
constexpr double cache_effect_ns = 20'000;

}  // namespace

double margin_for(double leader_ns, int processes) {
  const double cache_share = cache_effect_ns / std::max(leader_ns, 1.0);
  if (processes == 0) return 0.08 + std::min(0.04, cache_share);
  return processes == 1 ? 0.06 : 0.05;
}

std::vector<std::size_t> contenders_among(const std::vector<Standing>& standings, int processes) {
  std::vector<std::size_t> order(standings.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return standings[i].time_ns; });
  const bool any_is_checked = std::ranges::any_of(standings, &Standing::is_checked);

  std::vector<std::size_t> kept;
  std::size_t leaders = 0;
  double limit_ns = 0;
  std::set<std::size_t> variants_seen;
  for (const std::size_t index : order) {
    const Standing& standing = standings[index];
    const bool can_lead = standing.is_checked || !any_is_checked;
    if (can_lead && leaders++ == 0)
      limit_ns =
          standing.time_ns * (1 + margin_for(standing.time_ns, processes)) + 2 * standing.tick_ns;
    const bool leads_its_variant = can_lead && variants_seen.insert(standing.variant).second;
    if (leaders <= always_kept || leads_its_variant || standing.time_ns <= limit_ns)
      kept.push_back(index);
  }
  return kept;
}

}  // namespace launchbench::tune

#include "tune/search/cache_match.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace launchbench::tune {
namespace {

constexpr double trusted_share = 0.25;
// In the program, a launch may also have to fetch its instructions and its page tables.
constexpr double longest_cold_start_ns = 10'000;
constexpr double event_noise_ns = 300;
constexpr double noise_share = 0.01;

}  // namespace

bool can_explain(const ReplayTimes& replays, double in_program_ns) {
  const auto [least_ns, most_ns] = std::ranges::minmax(replays | std::views::values);
  const double allowed_ns = trusted_share * in_program_ns;
  return least_ns - in_program_ns <= allowed_ns + event_noise_ns &&
         in_program_ns - most_ns <= std::max(allowed_ns, longest_cold_start_ns);
}

CacheState nearest_state(const ReplayTimes& replays, double in_program_ns) {
  const auto distance_ns = [&](const auto& replay) {
    return std::abs(replay.second - in_program_ns);
  };
  const double least_ns = distance_ns(*std::ranges::min_element(replays, {}, distance_ns));
  const double noise_ns = std::max(event_noise_ns, noise_share * in_program_ns);
  const auto is_as_near = [&](const auto& replay) {
    return distance_ns(replay) <= least_ns + noise_ns;
  };
  return std::ranges::find_if(replays, is_as_near)->first;
}

}  // namespace launchbench::tune

#include "tune/verdict/set_cover.hpp"

#include <algorithm>
#include <map>

namespace launchbench::tune {
namespace {

constexpr std::size_t most_steps = 20'000;

// A cover in the making.
struct Attempt {
  std::vector<std::size_t> chosen{};
  std::set<std::size_t> left{};
};

}  // namespace

std::vector<std::size_t> smallest_cover(const std::vector<std::set<std::size_t>>& sets) {
  std::map<std::size_t, std::vector<std::size_t>> holders;
  std::set<std::set<std::size_t>> distinct;
  Attempt start;
  for (std::size_t i = 0; i < sets.size(); ++i) {
    if (!distinct.insert(sets[i]).second) continue;
    for (const std::size_t member : sets[i]) holders[member].push_back(i);
    start.left.insert(sets[i].begin(), sets[i].end());
  }
  // The largest is taken from the stack first, so the first cover is already a good one.
  for (auto& [member, own] : holders)
    std::ranges::stable_sort(own, {}, [&](std::size_t i) { return sets[i].size(); });

  std::vector<std::size_t> best;
  std::vector<Attempt> stack{start};
  for (std::size_t step = 0; !stack.empty() && (best.empty() || step < most_steps); ++step) {
    const Attempt attempt = std::move(stack.back());
    stack.pop_back();
    const std::size_t least_size = attempt.chosen.size() + (attempt.left.empty() ? 0 : 1);
    if (!best.empty() && least_size >= best.size()) continue;
    if (attempt.left.empty()) {
      best = attempt.chosen;
      continue;
    }
    for (const std::size_t i : holders.at(*attempt.left.begin())) {
      Attempt& next = stack.emplace_back(attempt);
      next.chosen.push_back(i);
      for (const std::size_t member : sets[i]) next.left.erase(member);
    }
  }
  return best;
}

}  // namespace launchbench::tune

#include "swapping/paired_gain.hpp"

#include <cmath>

namespace launchbench::swapping {
namespace {

constexpr std::size_t fewest_rounds = 5;
// An interval that holds 1 shows no difference only if it holds nothing that would matter.
constexpr double widest_for_the_same = 0.01;

double waiting_share_of(const std::vector<swap_format::Block>& blocks, int side) {
  double all_ns = 0;
  double waiting_ns = 0;
  for (const swap_format::Block& block : blocks) {
    if (block.side != side) continue;
    all_ns += block.ns;
    waiting_ns += block.waiting_ns;
  }
  return waiting_ns / all_ns;
}

}  // namespace

std::string_view PairedGain::verdict() const {
  if (!interval) return "undecided";
  if (interval->low > 1) return "faster";
  if (interval->high < 1) return "slower";
  const bool is_narrow =
      interval->low >= 1 - widest_for_the_same && interval->high <= 1 + widest_for_the_same;
  return is_narrow ? "same" : "undecided";
}

// The gain is that of the mean step, so that a stall which the swap does not touch dilutes it.
PairedGain paired_gain(const std::vector<swap_format::Block>& blocks, int side) {
  std::map<int, std::pair<double, double>> by_round;
  for (const swap_format::Block& block : blocks) {
    if (block.side == side) by_round[block.round].second = block.ns / block.steps;
    if (block.side == 0) by_round[block.round].first = block.ns / block.steps;
  }
  std::erase_if(by_round,
                [](const auto& each) { return each.second.first * each.second.second <= 0; });
  PairedGain paired{.rounds = by_round.size()};
  if (by_round.empty()) return paired;
  const auto rounds = static_cast<double>(paired.rounds);
  paired.waiting_share = waiting_share_of(blocks, 0);
  paired.swapped_waiting_share = waiting_share_of(blocks, side);
  for (const auto& [round, steps_ns] : by_round) {
    paired.step_ns += steps_ns.first / rounds;
    paired.swapped_step_ns += steps_ns.second / rounds;
  }
  if (paired.rounds < fewest_rounds) return paired;

  // How far each round would move the logarithm of the gain.
  std::vector<double> influences;
  for (const auto& [round, steps_ns] : by_round)
    influences.push_back(steps_ns.first / paired.step_ns -
                         steps_ns.second / paired.swapped_step_ns);
  const double error = standard_deviation(influences) / std::sqrt(rounds);
  const double factor = std::exp(student_t95(static_cast<int>(paired.rounds) - 1) * error);
  paired.interval = {paired.gain() / factor, paired.gain() * factor};
  return paired;
}

}  // namespace launchbench::swapping

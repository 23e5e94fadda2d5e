// What came of a trial, in figures and in words.
#pragma once

#include "output/table.hpp"
#include "swapping/paired_gain.hpp"

namespace launchbench::swapping {

struct TrialOutcome {
  const swap_format::SwapOrders& orders;
  /// The blocks are those of the process with the most. The counts are those of all.
  swap_format::SwapReport report{};
  bool has_started_cuda{false};
  int exit_status{0};
  /// The swaps that have no part in the steps that were timed.
  std::vector<std::size_t> untimed{};

  [[nodiscard]] std::uint64_t total(std::uint64_t swap_format::Counts::* count) const;
  [[nodiscard]] std::uint64_t passed() const;
  /// Nothing is reported after a mismatch or a failure, or where some swap was never timed.
  [[nodiscard]] bool has_succeeded() const;
  [[nodiscard]] std::string name_of_side(std::size_t side) const;
};

/// `reports` has one for each process.
TrialOutcome outcome_of(const swap_format::SwapOrders& orders,
                        const std::vector<swap_format::SwapReport>& reports, int exit_status);
void print(const TrialOutcome& outcome, Console& console);

}  // namespace launchbench::swapping

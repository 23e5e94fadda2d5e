// Processes differ by far more than samples do, so only more processes narrow a wide interval.
// This picks the cases that get them, after the repetitions that every case has.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/case.hpp"
#include "core/record.hpp"
#include "run/process_spread.hpp"

namespace launchbench {

inline constexpr int most_repetitions = 24;

struct VisitCost {
  double seconds{0};        ///< All that it took.
  double start_seconds{0};  ///< The part of that which went into starting a worker on the GPU.
  bool ended_worker{false};
};

/// What one process made of a case.
struct Visit {
  Record record{};
  VisitCost cost{};
};

class FurtherRounds {
 public:
  /// The cases must outlive it. Each has `first_repetitions` before any round.
  FurtherRounds(const std::vector<Case>& cases, int first_repetitions);

  /// In the order of the repetitions.
  void add(std::size_t index, const Visit& visit);
  /// The cases of the next round, which are none once the work or its time is at an end. They
  /// follow from the visits alone, so a run that is resumed makes the same choice.
  [[nodiscard]] std::vector<std::size_t> next() const;

 private:
  struct History {
    double resolution_ns{0};
    double least_seconds{0};
    int workers_ended{0};
  };

  [[nodiscard]] bool can_gain(std::size_t index) const;
  [[nodiscard]] bool is_wide(std::size_t index) const;
  [[nodiscard]] int visits_needed_by(std::size_t index, double variance) const;
  [[nodiscard]] std::map<std::size_t, int> visits_needed() const;
  [[nodiscard]] std::vector<std::pair<double, std::size_t>> seconds_to_finish() const;

  const std::vector<Case>& cases_;
  std::size_t first_repetitions_;
  std::vector<ProcessMedians> medians_;
  std::vector<History> histories_;
  double first_seconds_{0};
  double further_seconds_{0};
  std::vector<double> start_seconds_;  ///< Of each worker on the GPU.
};

}  // namespace launchbench

// What a run with further repetitions knows of how a case's processes differ. It decides both how
// many more the case needs and how narrow its interval may be.
#pragma once

#include <vector>

#include "core/case.hpp"
#include "core/record.hpp"
#include "core/summary.hpp"

namespace launchbench {

/// Of each of a case's processes, only the median: a large run's samples would not fit in memory.
class ProcessMedians {
 public:
  void add(const Record& record);

  /// A process that measured nothing has 0.
  [[nodiscard]] const std::vector<double>& all_ns() const { return all_ns_; }
  [[nodiscard]] std::vector<double> unshared_ns() const;
  [[nodiscard]] bool are_all_positive() const;
  /// The places, in order, of the processes that make the case's figure. They are those that were
  /// not on a shared core, made up to `least` with the least shared of the others.
  [[nodiscard]] std::vector<std::size_t> counted(std::size_t least) const;

 private:
  std::vector<double> all_ns_;
  std::vector<double> shared_percents_;
};

/// Leaves out the records that do not count, and returns the medians of all.
ProcessMedians keep_those_that_count(std::vector<Record>& records, std::size_t least);

/// For each case, the variance of the logarithms of its medians. A few processes may agree by luck,
/// so it also weighs the case's siblings: those of its family and timer that take about as long.
std::vector<double> likely_variances(const std::vector<Case>& cases,
                                     const std::vector<ProcessMedians>& medians);

/// How far a 95% interval reaches with that many processes, as a logarithm.
double likely_reach(double variance, int processes);

/// A run stops early where processes agree, which would favour intervals that are too narrow.
void widen_to_the_likely_reach(std::vector<Summary>& rows, const std::vector<double>& variances);

}  // namespace launchbench

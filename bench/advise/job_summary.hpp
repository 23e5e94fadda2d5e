// One summary for the ranks of a job: those that behave alike, and those that stand out.
#pragma once

#include "advise/doubt_wording.hpp"
#include "output/table.hpp"

namespace launchbench::advise {

/// What the summary keeps of one process, once its timeline is gone.
struct RankFigures {
  timeline::Process process{};
  double step_ns{0};
  double busy_ns{0};
  double communication_ns{0};  ///< That no other kernel overlaps.
  Bound bound{Bound::unknown};
  std::vector<WordedDoubt> doubts{};
};

RankFigures rank_figures_of(const Findings& findings);

/// Indices into the ranks.
struct RankGroup {
  std::vector<std::size_t> members{};
  std::size_t typical{0};
};

class JobSummary {
 public:
  explicit JobSummary(std::vector<RankFigures> ranks);

  /// The largest first.
  [[nodiscard]] const std::vector<RankGroup>& groups() const { return groups_; }
  /// Such as "ranks 0-6, 8".
  [[nodiscard]] std::string name_of(const RankGroup& group) const;
  /// How many behave alike, and how the others differ.
  [[nodiscard]] std::vector<std::string> sentences() const;
  /// The ranks whose advice is worth reading: a typical one, and the one that matters most of those
  /// that differ.
  [[nodiscard]] std::vector<std::size_t> shown_in_full() const;

  void print(Console& console) const;

 private:
  [[nodiscard]] std::string hosts_of(const RankGroup& group) const;
  [[nodiscard]] bool holds_up_the_others(const RankGroup& group) const;
  [[nodiscard]] std::string difference_of(const RankGroup& group) const;
  void print_doubts_of_the_others(Console& console) const;

  std::vector<RankFigures> ranks_;
  std::vector<RankGroup> groups_;
};

}  // namespace launchbench::advise

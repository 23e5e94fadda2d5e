// What to ship when several sizes were swept: a winner for any size, or a few that do for all.
#pragma once

#include "tune/verdict/standings.hpp"

namespace launchbench::tune {

/// An axis with no bound on a side is open there.
struct SizeBounds {
  std::map<std::string, std::int64_t> from{};
  std::map<std::string, std::int64_t> below{};
};

/// The sizes that are nearest to one swept problem.
struct SizeRange {
  std::size_t problem{0};
  SizeBounds sizes{};
};

/// One configuration, and the problems that it would serve.
struct Compromise {
  std::string label{};
  const TimedCandidate* example{nullptr};
  std::vector<std::size_t> problems{};
  double worst_loss{0};  ///< As a share of the best time.
  bool is_rough{false};  ///< Some of its times are.
};

/// Problems that differ only in whole numbers.
struct SizeFamily {
  AxisPoint fixed{};  ///< Their other values, such as a type.
  std::vector<std::string> size_axes{};
  std::vector<SizeRange> ranges{};     ///< Of those with a winner.
  std::vector<std::size_t> failed{};   ///< The others. No range covers the sizes nearest to them.
  std::optional<Compromise> single{};  ///< With the least worst loss, of those that ran at all.
  std::vector<Compromise> fewest{};    ///< That stay within --margin.
};

/// Those with two winners or more.
std::vector<SizeFamily> size_families(const Standings& standings);

/// Nothing if that value is no whole number.
std::optional<std::int64_t> size_in(const Problem& problem, const std::string& axis);
/// The least size that is nearer to `larger`. Sizes are swept by factors, so that is by ratio.
std::int64_t border_between(std::int64_t smaller, std::int64_t larger);
/// The problem's rows that have a time and were checked as well as its winner, fastest first.
std::vector<std::size_t> trusted_rows(const Standings& standings, std::size_t problem);

/// What was chosen for a candidate and would be the same at any size.
AxisPoint choices_of(const Standings& standings, const TimedCandidate& candidate);
/// Its variant and those of its choices that had an alternative, in words.
std::string label_of_choices(const Standings& standings, const TimedCandidate& candidate);

std::vector<std::string> sentences_for(const Standings& standings, const SizeFamily& family);

}  // namespace launchbench::tune

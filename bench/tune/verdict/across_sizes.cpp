#include "tune/verdict/across_sizes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/text.hpp"
#include "tune/verdict/set_cover.hpp"

namespace launchbench::tune {
namespace {

// Each axis divides those problems that agree on the axes before it, so that --where may leave some
// out.
void set_borders(const std::vector<Problem>& problems, SizeFamily& family) {
  std::vector<std::vector<std::int64_t>> earlier(family.ranges.size());
  for (const std::string& axis : family.size_axes) {
    std::vector<std::int64_t> sizes;
    std::map<std::vector<std::int64_t>, std::set<std::int64_t>> swept;
    for (std::size_t i = 0; i < earlier.size(); ++i) {
      sizes.push_back(size_in(problems[family.ranges[i].problem], axis).value_or(0));
      swept[earlier[i]].insert(sizes[i]);
    }
    for (std::size_t i = 0; i < earlier.size(); ++i) {
      const std::set<std::int64_t>& among = swept.at(earlier[i]);
      const auto own = among.find(sizes[i]);
      if (own != among.begin())
        family.ranges[i].sizes.from[axis] = border_between(*std::prev(own), *own);
      if (std::next(own) != among.end())
        family.ranges[i].sizes.below[axis] = border_between(*own, *std::next(own));
      earlier[i].push_back(sizes[i]);
    }
  }
}

void set_failed_aside(const Standings& standings, SizeFamily& family) {
  for (const SizeRange& range : std::exchange(family.ranges, {})) {
    if (standings.verdicts[range.problem].ranking.tied.empty())
      family.failed.push_back(range.problem);
    else
      family.ranges.push_back(range);
  }
}

// One configuration's rows, by their problems.
using Rows = std::map<std::size_t, std::size_t>;

class Compromises {
 public:
  Compromises(const Standings& standings, const SizeFamily& family) : standings_{standings} {
    for (const SizeRange& range : family.ranges) {
      problems_.push_back(range.problem);
      for (const std::size_t i : trusted_rows(standings, range.problem)) {
        const std::string label = label_of_choices(standings, standings.candidates[i]);
        by_label_[label].try_emplace(range.problem, i);
      }
    }
  }

  [[nodiscard]] std::optional<Compromise> single() const {
    std::optional<Compromise> best;
    for (const auto& [label, rows] : by_label_) {
      if (rows.size() < problems_.size()) continue;
      const Compromise own = serving(label, problems_);
      if (!best || own.worst_loss < best->worst_loss) best = own;
    }
    return best;
  }

  [[nodiscard]] std::vector<Compromise> fewest(double margin) const {
    std::vector<std::string> labels;
    std::vector<std::set<std::size_t>> covered;
    for (const auto& [label, rows] : by_label_) {
      labels.push_back(label);
      std::set<std::size_t>& own = covered.emplace_back();
      for (const auto& [problem, row] : rows) {
        if (loss_of(row) <= margin) own.insert(problem);
      }
    }
    const std::vector<std::size_t> chosen = smallest_cover(covered);
    std::map<std::size_t, std::vector<std::size_t>> served;
    for (const std::size_t problem : problems_) {
      const auto loss_there = [&](std::size_t i) {
        return covered[i].contains(problem) ? loss_of(by_label_.at(labels[i]).at(problem))
                                            : HUGE_VAL;
      };
      served[std::ranges::min(chosen, {}, loss_there)].push_back(problem);
    }
    std::vector<Compromise> few;
    few.reserve(served.size());
    for (const auto& [i, problems] : served) few.push_back(serving(labels[i], problems));
    std::ranges::sort(few, {}, &Compromise::problems);
    return few;
  }

 private:
  [[nodiscard]] const Summary& best_of(std::size_t problem) const {
    return standings_.rows[standings_.verdicts[problem].ranking.tied.front()];
  }

  // A rough time may be below the winner's by luck.
  [[nodiscard]] double loss_of(std::size_t row) const {
    const Summary& best = best_of(standings_.candidates[row].problem);
    return std::max(0.0, slowdown(standings_.rows[row], best) - 1);
  }

  [[nodiscard]] Compromise serving(const std::string& label,
                                   const std::vector<std::size_t>& problems) const {
    Compromise compromise{.label = label, .problems = problems};
    for (const std::size_t problem : problems) {
      const std::size_t row = by_label_.at(label).at(problem);
      compromise.example = &standings_.candidates[row];
      compromise.worst_loss = std::max(compromise.worst_loss, loss_of(row));
      compromise.is_rough |= is_rough(standings_.rows[row]);
    }
    return compromise;
  }

  const Standings& standings_;
  std::vector<std::size_t> problems_;
  std::map<std::string, Rows> by_label_;
};

std::string loss_in_words(double loss, bool is_rough) {
  return fmt::format("{}{:.1f}%", is_rough ? "roughly " : "", 100 * loss);
}

}  // namespace

std::optional<std::int64_t> size_in(const Problem& problem, const std::string& axis) {
  return parse_integer(Point{problem.values}.text(axis));
}

std::int64_t border_between(std::int64_t smaller, std::int64_t larger) {
  const auto low = static_cast<double>(smaller);
  const auto high = static_cast<double>(larger);
  const double middle = low > 0 ? std::sqrt(low * high) : (low + high) / 2;
  return std::clamp<std::int64_t>(std::llround(middle), smaller + 1, larger);
}

std::vector<std::size_t> trusted_rows(const Standings& standings, std::size_t problem) {
  const Ranking& ranking = standings.verdicts[problem].ranking;
  const bool needs_a_check = standings.rows[ranking.tied.front()].verified;
  std::vector<std::size_t> rows;
  for (const std::size_t i : ranking.order) {
    const Summary& row = standings.rows[i];
    if (row.measured() && (row.verified || !needs_a_check)) rows.push_back(i);
  }
  return rows;
}

AxisPoint choices_of(const Standings& standings, const TimedCandidate& candidate) {
  AxisPoint choices = candidate.configuration.chosen;
  std::erase_if(choices, [&](const auto& value) {
    return standings.space.is_problem_axis(value.first) ||
           candidate.variant->sweep.follows_others(value.first);
  });
  return choices;
}

std::string label_of_choices(const Standings& standings, const TimedCandidate& candidate) {
  AxisPoint choices = choices_of(standings, candidate);
  for (const AxisValues& axis : candidate.variant->sweep.dimensions()) {
    if (axis.values.size() == 1)
      std::erase_if(choices, [&](const auto& each) { return each.first == axis.name; });
  }
  return std::string{trim(candidate.variant->name() + " " + label_of(choices))};
}

std::vector<SizeFamily> size_families(const Standings& standings) {
  const std::vector<Problem>& problems = standings.space.problems;
  std::vector<std::string> size_axes;
  for (const auto& value : problems.front().values) {
    std::set<std::optional<std::int64_t>> sizes;
    for (const Problem& problem : problems) sizes.insert(size_in(problem, value.first));
    if (sizes.size() > 1 && !sizes.contains(std::nullopt)) size_axes.push_back(value.first);
  }

  std::vector<SizeFamily> families;
  for (std::size_t problem = 0; problem < standings.verdicts.size(); ++problem) {
    AxisPoint fixed = problems[problem].values;
    std::erase_if(fixed,
                  [&](const auto& each) { return std::ranges::count(size_axes, each.first) > 0; });
    const auto known = std::ranges::find(families, fixed, &SizeFamily::fixed);
    SizeFamily& family =
        known != families.end() ? *known : families.emplace_back(SizeFamily{fixed, size_axes});
    family.ranges.push_back({problem});
  }
  for (SizeFamily& family : families) {
    set_borders(problems, family);
    set_failed_aside(standings, family);
  }
  std::erase_if(families, [](const SizeFamily& family) { return family.ranges.size() < 2; });
  for (SizeFamily& family : families) {
    const Compromises compromises{standings, family};
    family.single = compromises.single();
    family.fewest = compromises.fewest(standings.space.job.margin_percent / 100);
  }
  return families;
}

std::vector<std::string> sentences_for(const Standings& standings, const SizeFamily& family) {
  const std::size_t count = family.ranges.size();
  const std::string of_what = family.fixed.empty() ? "" : " of " + label_of(family.fixed);
  const std::string every = count == 2 ? "both" : fmt::format("all {}", count);
  const std::string scope = family.failed.empty()
                                ? fmt::format("{} sizes{}", every, of_what)
                                : fmt::format("the {} sizes{} that have a winner, out of {}", count,
                                              of_what, count + family.failed.size());
  const std::optional<Compromise>& single = family.single;
  if (single && single->label.empty()) return {};  // There was no choice.
  std::vector<std::string> sentences{
      single
          ? fmt::format("For {}, the best one configuration is {}: at worst {} slower than a "
                        "size's own winner.",
                        scope, single->label, loss_in_words(single->worst_loss, single->is_rough))
          : fmt::format("No configuration was measured at {}.", scope)};
  if (family.fewest.size() < 2) return sentences;

  std::vector<std::string> parts;
  for (const Compromise& each : family.fewest) {
    std::string where = standings.space.problems[each.problems.front()].label();
    if (each.problems.size() > 1) where += fmt::format(" and {} more", each.problems.size() - 1);
    parts.push_back(fmt::format("{} for {} (at worst {})", each.label, where,
                                loss_in_words(each.worst_loss, each.is_rough)));
  }
  sentences.push_back(fmt::format("{} stay within {:g}%: {}.",
                                  counted(parts.size(), "configuration"),
                                  standings.space.job.margin_percent, join(parts, "; ")));
  return sentences;
}

}  // namespace launchbench::tune

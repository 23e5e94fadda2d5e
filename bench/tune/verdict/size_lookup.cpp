#include "tune/verdict/size_lookup.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "os/errors.hpp"
#include "tune/verdict/chosen_rows.hpp"

namespace launchbench::tune {
namespace {

// Between two swept sizes, the choice is worked out at this many, and its borders are then sought.
constexpr int sizes_tried = 32;
// More would rarely be chosen, and each costs time at every size.
constexpr std::size_t most_contenders = 8;
// With shorter blocks, the launch's fixed cost hides how evenly they fill the GPU.
constexpr double shortest_wave_ns = 4000;
// A smaller advantage is within the noise, and not worth another kernel.
constexpr double least_advantage = 1.02;

std::int64_t size_of(const Standings& standings, std::size_t row, const std::string& axis) {
  return size_in(standings.space.problems[standings.candidates[row].problem], axis).value_or(0);
}

// The sizes between two that were swept. Each configuration's time there is estimated from its two
// known ones, as a power of the size. Long blocks run in waves, so a size at which the last wave
// leaves multiprocessors idle costs as much as the size that fills it.
class Gap {
 public:
  /// `lower` and `upper` are the rows that are used at the two sizes.
  Gap(const Standings& standings, std::string axis, std::size_t lower, std::size_t upper,
      bool is_of_own)
      : standings_{standings},
        axis_{std::move(axis)},
        lower_{lower},
        upper_{upper},
        low_{size_of(standings, lower, axis_)},
        high_{size_of(standings, upper, axis_)} {
    for (int i = 0; i <= sizes_tried; ++i) {
      const double share = static_cast<double>(i) / sizes_tried;
      sizes_.push_back(std::llround(static_cast<double>(low_) * std::pow(ratio(high_), share)));
    }
    find_contenders(is_of_own);
  }

  /// Each row, by the size from which it is used.
  [[nodiscard]] std::map<std::int64_t, std::size_t> starts() const {
    std::map<std::int64_t, std::size_t> found;
    std::int64_t size = low_;
    for (const std::int64_t next : sizes_) {
      while (row_at(size) != row_at(next)) {
        size = first_change(size, next);
        found[size] = row_at(size);
      }
      size = next;
    }
    return found;
  }

 private:
  struct Contender {
    std::size_t lower{0};
    std::size_t upper{0};
    bool runs_in_waves{false};
  };

  [[nodiscard]] double ratio(std::int64_t size) const {
    return static_cast<double>(size) / static_cast<double>(low_);
  }

  [[nodiscard]] double time_of(std::size_t row) const { return standings_.rows[row].median_ns; }

  // Those that were timed at both sizes, and checked as well as the rows used there.
  void find_contenders(bool is_of_own) {
    const auto rows_beside = [&](std::size_t used) {
      std::map<std::string, std::size_t> by_label;
      for (const std::size_t i : trusted_rows(standings_, standings_.candidates[used].problem)) {
        const TimedCandidate& candidate = standings_.candidates[i];
        if (!is_of_own || !standings_.space.is_library(*candidate.variant))
          by_label.try_emplace(label_of_choices(standings_, candidate), i);
      }
      return by_label;
    };
    const auto uppers = rows_beside(upper_);
    for (const auto& [label, lower] : rows_beside(lower_)) {
      if (uppers.contains(label)) contenders_.push_back({lower, uppers.at(label)});
    }
    std::ranges::stable_sort(contenders_, {}, [&](const Contender& each) {
      const bool is_used = each.lower == lower_ || each.upper == upper_;
      return is_used ? 0 : time_of(each.lower) * time_of(each.upper);
    });
    contenders_.resize(std::min(contenders_.size(), most_contenders));
    for (Contender& each : contenders_) each.runs_in_waves = runs_in_waves(each);
  }

  // The blocks for each multiprocessor. It is 0 where the options give no grid for that size.
  [[nodiscard]] double load_at(std::int64_t size, const Contender& contender) const {
    const TimedCandidate& candidate = standings_.candidates[contender.lower];
    AxisPoint chosen = candidate.configuration.chosen;
    const auto value = std::ranges::find(chosen, axis_, &AxisPoint::value_type::first);
    if (value == chosen.end() || candidate.request.launch.is_entry) return 0;
    value->second = std::to_string(size);
    try {
      const auto there = candidate.variant->sweep.configure(chosen);
      if (!there || standings_.device.sm_count == 0) return 0;
      return static_cast<double>(volume_of(there->shape.grid)) / standings_.device.sm_count;
    } catch (const UsageError&) {
      return 0;
    }
  }

  [[nodiscard]] bool runs_in_waves(const Contender& contender) const {
    const auto has_a_grid = [&](std::int64_t size) { return load_at(size, contender) > 0; };
    if (!std::ranges::all_of(sizes_, has_a_grid)) return false;
    const double lower_ns = time_of(contender.lower) / std::ceil(load_at(low_, contender));
    const double upper_ns = time_of(contender.upper) / std::ceil(load_at(high_, contender));
    return std::min(lower_ns, upper_ns) >= shortest_wave_ns;
  }

  [[nodiscard]] double estimate_at(std::int64_t size, const Contender& contender) const {
    const auto waste_at = [&](std::int64_t at) {
      const double load = contender.runs_in_waves ? load_at(at, contender) : 0;
      return load > 0 ? std::ceil(load) / load : 1;
    };
    const double lower_ns = time_of(contender.lower) / waste_at(low_);
    const double upper_ns = time_of(contender.upper) / waste_at(high_);
    const double share = std::log(ratio(size)) / std::log(ratio(high_));
    return lower_ns * std::pow(upper_ns / lower_ns, share) * waste_at(size);
  }

  [[nodiscard]] std::size_t row_at(std::int64_t size) const {
    const bool is_nearer_to_the_lower = size < border_between(low_, high_);
    const std::size_t nearest = is_nearer_to_the_lower ? lower_ : upper_;
    const auto row_of = is_nearer_to_the_lower ? &Contender::lower : &Contender::upper;
    // Without both times of the nearest winner, nothing can be shown to beat it.
    const bool is_estimated = std::ranges::count(contenders_, nearest, row_of) > 0;
    if (size == low_ || size == high_ || !is_estimated) return nearest;
    const auto handicapped_ns = [&](const Contender& each) {
      return estimate_at(size, each) * (each.*row_of == nearest ? 1 : least_advantage);
    };
    const Contender best = std::ranges::min(contenders_, {}, handicapped_ns);
    return best.*row_of;
  }

  // `after` has another row than `before`.
  [[nodiscard]] std::int64_t first_change(std::int64_t before, std::int64_t after) const {
    const std::size_t row = row_at(before);
    while (after - before > 1) {
      const std::int64_t middle = std::midpoint(before, after);
      (row_at(middle) == row ? before : after) = middle;
    }
    return after;
  }

  const Standings& standings_;
  std::string axis_;
  std::size_t lower_;
  std::size_t upper_;
  std::int64_t low_;
  std::int64_t high_;
  std::vector<std::int64_t> sizes_;
  std::vector<Contender> contenders_;
};

// `nearest` gives each size the row of the nearest swept one.
std::vector<LookupEntry> with_gaps_estimated(const Standings& standings, const std::string& axis,
                                             std::vector<LookupEntry> nearest, bool is_of_own) {
  const auto swept_size = [&](const LookupEntry& entry) {
    return size_of(standings, entry.row, axis);
  };
  const auto label_of_row = [&](std::size_t row) {
    return label_of_choices(standings, standings.candidates[row]);
  };
  std::ranges::sort(nearest, {}, swept_size);
  std::vector<LookupEntry> entries{nearest.front()};
  for (std::size_t i = 1; i < nearest.size(); ++i) {
    const LookupEntry& lower = nearest[i - 1];
    const LookupEntry& upper = nearest[i];
    // Otherwise nothing worked at a size between them.
    const bool are_neighbours = lower.sizes.below == upper.sizes.from;
    if (!are_neighbours || swept_size(lower) <= 0) {
      entries.push_back(upper);
      continue;
    }
    const Gap gap{standings, axis, lower.row, upper.row, is_of_own};
    for (const auto& [start, row] : gap.starts()) {
      if (label_of_row(row) == label_of_row(entries.back().row)) continue;
      entries.back().sizes.below[axis] = start;
      entries.push_back({{.from = {{axis, start}}}, row});
    }
    entries.back().sizes.below = upper.sizes.below;
  }
  return entries;
}

}  // namespace

std::vector<LookupEntry> lookup_of(const Standings& standings, const SizeFamily& family,
                                   bool is_of_own) {
  std::vector<LookupEntry> nearest;
  for (const SizeRange& range : family.ranges) {
    const ProblemVerdict& verdict = standings.verdicts[range.problem];
    const auto row = is_of_own ? best_own_row(standings, verdict) : verdict.ranking.tied.front();
    if (!row) return {};
    nearest.push_back({range.sizes, *row});
  }
  if (family.size_axes.size() > 1) return nearest;
  return with_gaps_estimated(standings, family.size_axes.front(), std::move(nearest), is_of_own);
}

}  // namespace launchbench::tune

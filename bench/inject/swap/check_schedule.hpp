#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <random>

namespace launchbench::inject {

/// When a replacement is checked: at its first launches, and then each time that the run has grown
/// by 3 to 8%. So whatever the run's length, some checks fall in its last tenth.
class CheckSchedule {
 public:
  /// The `first_checks` are made at any cost. Later ones may take `share` of the run.
  CheckSchedule(int first_checks, double share, std::uint64_t seed)
      : first_checks_{first_checks}, share_{share}, random_{seed} {}

  [[nodiscard]] bool has_begun() const { return checks_ > 0; }
  [[nodiscard]] bool is_due(std::uint64_t launch, std::int64_t now_ns) const {
    if (checks_ < first_checks_) return true;
    const auto run_ns = static_cast<double>(now_ns - first_ns_);
    const auto cost_ns = static_cast<double>(cost_with_a_check_at(launch));
    return launch >= due_at_launch_ && cost_ns <= unnoticed_ns + share_ * run_ns;
  }

  void note_check(std::uint64_t launch, std::int64_t start_ns, std::int64_t end_ns) {
    if (checks_++ == 0) first_ns_ = start_ns;
    latest_ns_ = end_ns - start_ns;
    quickest_ns_ = std::min(quickest_ns_, latest_ns_);
    if (checks_ > first_checks_) spent_ns_ += latest_ns_;
    checked_launch_ = launch;
    const double growth = std::uniform_real_distribution{least_growth, most_growth}(random_);
    due_at_launch_ = launch + 1 + static_cast<std::uint64_t>(growth * static_cast<double>(launch));
  }

 private:
  // One check that meets a stalled host or a long queue can spend the share of a whole run, and
  // must not end the checking. So once the run has doubled unchecked, each counts as the quickest.
  [[nodiscard]] std::int64_t cost_with_a_check_at(std::uint64_t launch) const {
    if (launch < 2 * checked_launch_) return spent_ns_ + latest_ns_;
    const int later_checks = checks_ - first_checks_ + 1;
    return later_checks * quickest_ns_;
  }

  // So that small data get several checks at once, whatever the share.
  static constexpr double unnoticed_ns = 10e6;
  static constexpr double least_growth = 0.03;
  static constexpr double most_growth = 0.08;

  int first_checks_;
  double share_;
  std::mt19937_64 random_;
  int checks_{0};
  std::uint64_t checked_launch_{0};
  std::uint64_t due_at_launch_{0};
  std::int64_t first_ns_{0};
  std::int64_t spent_ns_{0};
  std::int64_t latest_ns_{0};  // What the next check is taken to cost.
  std::int64_t quickest_ns_{std::numeric_limits<std::int64_t>::max()};
};

}  // namespace launchbench::inject

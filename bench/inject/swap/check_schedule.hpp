#pragma once

#include <algorithm>
#include <cstdint>
#include <random>

namespace launchbench::inject {

/// When a replacement is checked: at its first launches, and then each time that the run has grown
/// by 3 to 8%. So whatever the run's length, some checks fall in its last tenth.
class CheckSchedule {
 public:
  /// Checks may take `share` of the run, beyond the first few.
  CheckSchedule(double share, std::uint64_t seed) : share_{share}, random_{seed} {}

  [[nodiscard]] bool has_begun() const { return checks_ > 0; }
  [[nodiscard]] bool is_due(std::uint64_t launch, std::int64_t now_ns) const {
    if (checks_ < first_checks) return true;
    const auto run_ns = static_cast<double>(now_ns - first_ns_);
    return launch >= due_at_launch_ && static_cast<double>(spent_ns_) <= share_ * run_ns;
  }

  void note_check(std::uint64_t launch, std::int64_t start_ns, std::int64_t end_ns) {
    if (checks_++ == 0) first_ns_ = start_ns;
    if (checks_ > first_checks) spent_ns_ += end_ns - start_ns;
    const double growth = std::uniform_real_distribution{least_growth, most_growth}(random_);
    due_at_launch_ = launch + 1 + static_cast<std::uint64_t>(growth * static_cast<double>(launch));
  }

 private:
  static constexpr int first_checks = 4;
  static constexpr double least_growth = 0.03;
  static constexpr double most_growth = 0.08;

  double share_;
  std::mt19937_64 random_;
  int checks_{0};
  std::uint64_t due_at_launch_{0};
  std::int64_t first_ns_{0};
  std::int64_t spent_ns_{0};
};

}  // namespace launchbench::inject

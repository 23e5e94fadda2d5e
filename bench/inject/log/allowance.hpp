#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace launchbench::inject {

/// The time that we may take from the program. It grows as a share of the time that passes.
/// It earns one nanosecond in every `Period`, and can save up `MostSavedNs`. It starts full.
template <std::int64_t Period, std::int64_t MostSavedNs>
class Allowance {
 public:
  /// Negative while in debt.
  [[nodiscard]] std::int64_t left_ns(std::int64_t now_ns) const {
    return std::min(MostSavedNs,
                    (now_ns - paid_until_ns_.load(std::memory_order_relaxed)) / Period);
  }
  /// When that much will be left, if no more is spent.
  [[nodiscard]] std::int64_t time_with(std::int64_t ns) const {
    return paid_until_ns_.load(std::memory_order_relaxed) + ns * Period;
  }
  [[nodiscard]] bool is_full(std::int64_t now_ns) const { return left_ns(now_ns) == MostSavedNs; }

  /// Two threads at once may lose one of their charges, which does no harm.
  void spend(std::int64_t ns, std::int64_t now_ns) {
    paid_until_ns_ = now_ns - (left_ns(now_ns) - ns) * Period;
  }

 private:
  std::atomic<std::int64_t> paid_until_ns_{INT64_MIN / 2};
};

}  // namespace launchbench::inject

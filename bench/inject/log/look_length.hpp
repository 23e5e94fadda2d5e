// When a close look has seen enough: it should hold two whole steps, though no step is known yet.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <unordered_map>

namespace launchbench::inject {

class LookLength {
 public:
  /// Counts a call, and says whether the look may end with it. `family` is a key for its kernel.
  bool ends_with(std::uint64_t family, bool is_a_wait) {
    ++calls_;
    if (is_a_wait) ++waits_;
    const auto [entry, is_new] = families_.try_emplace(family, Visits{calls_, 0});
    Visits& visits = entry->second;
    visits = {.latest = calls_, .apart = calls_ - visits.latest};
    if (is_new) {
      last_new_ = may_end_at_ = calls_;
      waits_at_last_new_ = waits_;
    }

    if (calls_ >= longest) return true;
    if (calls_ < least_calls(waits_)) return false;
    // All that came before the last new family may be one step.
    if (calls_ >= repeats * last_new_) return true;
    // But where that was set-up and warm-up, what has come round since shows a shorter step.
    if (calls_ - last_new_ < least_calls(waits_ - waits_at_last_new_)) return false;
    if (calls_ < may_end_at_) return false;
    may_end_at_ = last_new_ + repeats * calls_in_a_step();
    return calls_ >= may_end_at_;
  }

 private:
  struct Visits {
    std::size_t latest;
    std::size_t apart;  ///< From the one before; 0 after the first.
  };

  // Without waits, what repeats may be only the layers of one step.
  static std::size_t least_calls(std::size_t waits) {
    return waits >= repeats ? shortest : shortest_without_waits;
  }

  // A family that comes once in a step comes round after that many calls.
  [[nodiscard]] std::size_t calls_in_a_step() const {
    std::size_t calls = families_.size();
    for (const auto& [family, visits] : families_) calls = std::max(calls, visits.apart);
    return calls;
  }

  static constexpr std::size_t repeats = 3;
  static constexpr std::size_t shortest = 128;
  static constexpr std::size_t shortest_without_waits = 1024;
  static constexpr std::size_t longest = 12'000;

  std::unordered_map<std::uint64_t, Visits> families_;
  std::size_t calls_{0};
  std::size_t waits_{0};
  std::size_t last_new_{0};
  std::size_t waits_at_last_new_{0};
  std::size_t may_end_at_{0};
};

}  // namespace launchbench::inject

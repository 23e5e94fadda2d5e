// A block of the trial must hold whole steps, so this finds how many matching launches a step has.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace launchbench::inject {

/// Without waits, what repeats may be only the layers of one step. But a short program may end
/// before that is known. So a length is first a guess, which goes if the pattern breaks.
class StepLength {
 public:
  /// What came between one matching launch and the next.
  struct Gap {
    std::uint64_t calls{0};
    std::uint64_t waits{0};
    std::size_t swap{0};

    bool operator==(const Gap&) const = default;
  };

  /// For each matching launch, until `is_sure`.
  void add(const Gap& gap, std::int64_t now_ns) {
    if (launches_ && gap != gaps_[gaps_.size() - *launches_]) launches_.reset();
    gaps_.push_back(gap);
    times_ns_.push_back(now_ns);
    if (gaps_.size() < next_look_) return;
    next_look_ += next_look_ / 4;
    look(now_ns);
  }

  /// In a step: nothing while unknown, and 0 if they have no pattern.
  [[nodiscard]] std::optional<std::size_t> launches() const { return launches_; }
  [[nodiscard]] bool is_sure() const { return is_sure_; }

  /// Of one swap, in the latest step of this length.
  [[nodiscard]] double launches_of(std::size_t swap, std::size_t length) const {
    return static_cast<double>(std::ranges::count(std::span{gaps_}.last(length), swap, &Gap::swap));
  }

  [[nodiscard]] double calls_in(std::size_t length) const {
    double calls = 0;
    for (const Gap& gap : std::span{gaps_}.last(length)) calls += static_cast<double>(gap.calls);
    return calls;
  }

 private:
  static bool has_a_wait(const Gap& gap) { return gap.waits > 0; }

  static std::optional<std::size_t> period_of(std::span<const Gap> gaps) {
    for (std::size_t length = 1; repeats * length <= gaps.size(); ++length) {
      if (std::ranges::equal(gaps.subspan(length), gaps.first(gaps.size() - length))) return length;
    }
    return std::nullopt;
  }

  void look(std::int64_t now_ns) {
    // The first half may be a warm-up.
    const std::size_t first = gaps_.size() / 2;
    const std::span later = std::span{gaps_}.subspan(first);
    const auto waits = std::ranges::count_if(later, has_a_wait);
    const bool has_seen_enough = waits >= std::ptrdiff_t{repeats} || later.size() >= most_layers ||
                                 now_ns - times_ns_[first] >= longest_look_ns;
    if (!has_seen_enough && later.size() < fewest_for_a_guess) return;
    const auto period = period_of(later);
    const bool gives_up = later.size() >= repeats * most_layers || waits >= most_waits;
    is_sure_ = period ? has_seen_enough : gives_up;
    if (period || gives_up) {
      launches_ = period.value_or(0);
    } else if (!launches_ && waits < std::ptrdiff_t{repeats}) {
      launches_ = period_since_the_last_wait(later);
    }
  }

  // A single wait may only divide two loops, such as a warm-up and the one that is timed.
  static std::optional<std::size_t> period_since_the_last_wait(std::span<const Gap> gaps) {
    const auto wait = std::find_if(gaps.rbegin(), gaps.rend(), has_a_wait);
    const auto since = static_cast<std::size_t>(wait - gaps.rbegin());
    return since >= fewest_for_a_guess ? period_of(gaps.last(since)) : std::nullopt;
  }

  static constexpr std::size_t repeats = 3;
  static constexpr std::size_t fewest_for_a_guess = 12;
  static constexpr std::size_t most_layers = 512;
  static constexpr std::ptrdiff_t most_waits = 64;
  static constexpr std::int64_t longest_look_ns = 1'000'000'000;

  std::vector<Gap> gaps_;
  std::vector<std::int64_t> times_ns_;
  std::size_t next_look_{8};
  std::optional<std::size_t> launches_;
  bool is_sure_{false};
};

}  // namespace launchbench::inject

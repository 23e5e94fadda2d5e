#include "inject/swap/check_schedule.hpp"

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <vector>

namespace launchbench::inject {
namespace {

constexpr std::uint64_t launches = 10'000;
constexpr std::int64_t launch_ns = 200'000;
constexpr std::int64_t millisecond = 1'000'000;
constexpr double share_when_kept = 0.005;

/// The launches that were checked.
using Checks = std::vector<std::uint64_t>;

// A run of 2 s. `time_of` gives the time that a check takes, by how many came before it.
Checks checks_in_a_run(CheckSchedule schedule,
                       const std::function<std::int64_t(std::size_t)>& time_of) {
  Checks checks;
  std::int64_t now_ns = 0;
  for (std::uint64_t launch = 1; launch <= launches; ++launch) {
    if (schedule.is_due(launch, now_ns)) {
      const std::int64_t took_ns = time_of(checks.size());
      schedule.note_check(launch, now_ns, now_ns + took_ns);
      now_ns += took_ns;
      checks.push_back(launch);
    }
    now_ns += launch_ns;
  }
  return checks;
}

TEST(CheckSchedule, ATrialIsCheckedInItsLastTenth) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const Checks checks = checks_in_a_run({4, 0.4, seed}, [](auto) { return millisecond; });
    EXPECT_GT(checks.back(), launches * 9 / 10) << "seed " << seed;
  }
}

TEST(CheckSchedule, LaterChecksKeepToTheirShareWhateverTheDatasSize) {
  for (std::int64_t check_ns = millisecond / 10; check_ns < 1000 * millisecond; check_ns *= 2) {
    const Checks checks = checks_in_a_run({1, share_when_kept, 1}, [&](auto) { return check_ns; });
    const auto count = static_cast<std::int64_t>(checks.size());
    const std::int64_t run_ns = std::int64_t{launches} * launch_ns + count * check_ns;
    EXPECT_LE((count - 1) * check_ns, 10 * millisecond + run_ns / 200) << check_ns << " ns";
  }
}

TEST(CheckSchedule, AStalledCheckLeavesAtMostHalfOfTheRunUnchecked) {
  for (std::size_t stalled = 1; stalled < 80; ++stalled) {
    const Checks checks = checks_in_a_run({1, share_when_kept, stalled}, [&](std::size_t check) {
      return check == stalled ? 100 * millisecond : millisecond / 10;
    });
    ASSERT_GT(checks.size(), stalled);
    EXPECT_GE(checks.back(), launches / 2) << "check " << stalled << " stalled";
  }
}

TEST(CheckSchedule, ChecksThatHaveBecomeSlowForGoodComeOnlyAsTheRunDoubles) {
  constexpr std::size_t quick_checks = 50;
  const Checks checks = checks_in_a_run({1, share_when_kept, 1}, [](std::size_t check) {
    return check < quick_checks ? millisecond / 10 : 100 * millisecond;
  });
  ASSERT_GT(checks.size(), quick_checks + 1);
  for (std::size_t check = quick_checks + 1; check < checks.size(); ++check)
    EXPECT_EQ(checks[check], 2 * checks[check - 1]);
}

}  // namespace
}  // namespace launchbench::inject

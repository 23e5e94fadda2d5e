// The check of CUPTI's records against other clocks.
#include "cupti/coverage.hpp"

#include <random>

#include "support.hpp"

namespace launchbench::cupti {
namespace {

constexpr std::uint64_t us = 1000;

double unrecorded_us(const Window& window, const std::vector<Span>& spans) {
  return busy_ns(holes_in(window, spans)) / us;
}

TEST(Coverage, FindsWorkAfterBetweenAndWithoutRecords) {
  EXPECT_EQ(unrecorded_us({0, 310 * us}, {{3 * us, 10 * us}}), 300);
  EXPECT_EQ(unrecorded_us({0, 631 * us}, {{3 * us, 4 * us}, {629 * us, 630 * us}}), 625);
  EXPECT_EQ(unrecorded_us({0, 600 * us}, {}), 600);
}

TEST(Coverage, TakesNoUsualPauseForWork) {
  EXPECT_EQ(unrecorded_us({0, 2 * us}, {}), 0);
  EXPECT_EQ(
      unrecorded_us({0, 22 * us}, {{.start_ns = 20 * us, .end_ns = 21 * us, .is_transfer = true}}),
      0);
  EXPECT_EQ(unrecorded_us({0, 10'020 * us}, {{3 * us, 10'000 * us}}), 0);
}

TEST(Coverage, TakesNoDelayOfTheHostOnAnotherStreamForWork) {
  const std::vector<Span> spans{{100 * us, 101 * us}, {300 * us, 301 * us}, {503 * us, 505 * us}};
  EXPECT_EQ(unrecorded_us({500 * us, 506 * us}, spans), 0);
  EXPECT_EQ(unexplained_wait_ns({500 * us, 506 * us}, spans, 20 * us), 0);
}

TEST(Coverage, ALongWaitCountsOnlyForACallOnAnotherStream) {
  const Window window{500 * us, 508 * us};
  EXPECT_GT(unexplained_wait_ns(window, {{490 * us, 496 * us}}, 300 * us), 100 * us);
  EXPECT_EQ(unexplained_wait_ns(window, {{502 * us, 507 * us}}, 300 * us), 0);
  const Span elsewhere{.start_ns = 502 * us, .end_ns = 507 * us, .stream = 9};
  EXPECT_GT(unexplained_wait_ns(window, {elsewhere}, 300 * us), 100 * us);
  EXPECT_EQ(unexplained_wait_ns(window, {{490 * us, 10'490 * us}}, 10'400 * us), 0);
}

TEST(Coverage, WorkOnAnyStreamLiesWithinOnlyIfItStartsAndEndsThere) {
  const Window window{500 * us, 600 * us};
  const Span branch{.start_ns = 502 * us, .end_ns = 600 * us, .stream = 9};
  EXPECT_TRUE(lie_within(window, {{502 * us, 550 * us}, branch}));
  EXPECT_FALSE(lie_within(window, {branch, {300 * us, 550 * us}}));
  EXPECT_FALSE(lie_within(window, {branch, {550 * us, 610 * us}}));
}

TEST(Coverage, AnyOneLongKernelThatLosesItsRecordIsFound) {
  std::mt19937_64 random{26};  // NOLINT(cert-*): the same cases every time.
  for (int round = 0; round < 500; ++round) {
    std::vector<Span> spans;
    std::uint64_t at_ns = 0;
    for (std::uint64_t count = 1 + random() % 20; count > 0; --count) {
      const std::uint64_t start_ns = at_ns + random() % (5 * us);
      at_ns = start_ns + 25 * us + random() % (25 * us);
      spans.push_back({start_ns, at_ns});
    }
    const Window window{0, at_ns + us};
    std::ranges::shuffle(spans, random);
    ASSERT_EQ(unrecorded_us(window, spans), 0);
    const double lost_us = busy_ns({spans.back()}) / us;
    spans.pop_back();
    ASSERT_NEAR(unrecorded_us(window, spans), lost_us + 5, 5);
  }
}

}  // namespace
}  // namespace launchbench::cupti

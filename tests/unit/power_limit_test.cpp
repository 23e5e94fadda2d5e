// The rule for a lasting load, on made-up clocks, and the ranking by its times.
#include "core/power_limit.hpp"

#include <cmath>
#include <functional>

#include "core/ranking.hpp"
#include "support.hpp"

namespace launchbench {
namespace {

constexpr double burst_ns = 170e3;
constexpr double boost_mhz = 1980;

struct Ending {
  std::optional<double> sustained_ns;
  double after_s;
};

Ending load(const std::function<LoadBatch(double at_s)>& batch_at, bool insists = false) {
  LoadWatch watch{burst_ns, boost_mhz, insists};
  for (int batches = 1;; ++batches) {
    const double at_s = 0.02 * batches;
    const LoadWatch::Step step = watch.add(batch_at(at_s));
    if (step == LoadWatch::Step::needless) return {std::nullopt, at_s};
    if (step == LoadWatch::Step::settled) return {watch.sustained_ns(), at_s};
  }
}

LoadBatch bound_by_clock(double at_s, double mhz) {
  return {at_s, burst_ns * boost_mhz / mhz, mhz};
}

TEST(LastingLoad, LeavesOutTheBoostAndTheOvershoot) {
  const Ending ending = load([](double at_s) {
    return bound_by_clock(at_s, at_s < 0.07 ? boost_mhz : at_s < 0.25 ? 1400 : 1650);
  });
  EXPECT_NEAR(ending.sustained_ns.value_or(0), 204e3, 1);
  EXPECT_LT(ending.after_s, 1);
}

TEST(LastingLoad, WaitsForAClockThatSinksSlowlyButNotForEver) {
  const Ending slow =
      load([](double at_s) { return bound_by_clock(at_s, 1500 + 480 * std::exp(-at_s / 0.3)); });
  EXPECT_NEAR(slow.sustained_ns.value_or(0), 224.4e3, 4e3);
  const Ending endless = load([](double at_s) { return bound_by_clock(at_s, 1800 - 200 * at_s); });
  EXPECT_TRUE(endless.sustained_ns.has_value());
  EXPECT_LT(endless.after_s, 2.2);
}

TEST(LastingLoad, EndsSoonWhereTheClockHoldsOrDoesNotMatter) {
  for (const LoadBatch& steady :
       {LoadBatch{0, burst_ns, boost_mhz}, {0, burst_ns, 1700}, {0, 1.1 * burst_ns, boost_mhz}}) {
    const auto batch_at = [&](double at_s) {
      return LoadBatch{at_s, steady.call_ns, steady.clock_mhz};
    };
    EXPECT_FALSE(load(batch_at).sustained_ns);
    EXPECT_LT(load(batch_at).after_s, 0.2);
    EXPECT_NEAR(load(batch_at, true).sustained_ns.value_or(0), steady.call_ns, 1);
  }
}

TEST(LastingLoad, NeverGivesThePaceOfTheHost) {
  const auto paced = [](double at_s) { return LoadBatch{at_s, 3 * burst_ns, 1900}; };
  EXPECT_FALSE(load(paced, true).sustained_ns);
  EXPECT_LT(load(paced).after_s, 0.05);
}

TEST(LastingLoad, IsTriedOnlyForLongCallsThatDoNotWaitForMemory) {
  EXPECT_TRUE(may_be_heavy(172e3, 100e6, 4800));
  EXPECT_TRUE(may_be_heavy(505e3, 0, 4800));
  EXPECT_FALSE(may_be_heavy(505e3, 2.1e9, 4800));
  EXPECT_FALSE(may_be_heavy(5e3, 0, 4800));
}

TEST(LastingLoad, IsNotTriedForCopiesAndElementwiseKernels) {
  const KernelTime add{.name = "void at::native::vectorized_elementwise_kernel<4>(int)",
                       .median_ns = 500e3};
  const KernelTime copy{.name = "memcpy", .median_ns = 200e3};
  const KernelTime product{.name = "nvjet_tst_256x128_64x4_1x2_h_bz_coopA_NNT", .median_ns = 172e3};
  EXPECT_TRUE(only_moves_memory({add, copy}));
  EXPECT_FALSE(only_moves_memory({add, product}));
  EXPECT_FALSE(only_moves_memory({}));
}

TEST(LastingLoad, PowerIsTakenBetweenStepsOfTheCounter) {
  const std::vector<EnergyStep> steps{{0.1, 1000}, {0.35, 1100}, {0.45, 1170}, {0.55, 1240}};
  EXPECT_NEAR(mean_watts(steps, 0.3).value_or(0), 700, 1e-6);
  EXPECT_FALSE(mean_watts(steps, 0.4));
}

Summary row(double median_ns, double sustained_ns = 0) {
  Record record{.samples_ns = {median_ns, median_ns}, .verified = true};
  if (sustained_ns > 0) record.metrics[sustained_metric] = sustained_ns;
  return summarise({}, {record});
}

TEST(LastingLoad, ARowThatHadNoneCannotWinByItsBurst) {
  const std::vector rows{row(170e3, 210e3), row(190e3), row(180e3, 195e3)};
  EXPECT_TRUE(holds(rank(rows, {0, 1, 2}).order, {2, 0, 1}));
  EXPECT_TRUE(holds(rank(rows, {0, 1, 2}).tied, {2}));
  EXPECT_TRUE(holds(rank_by_median(rows, {0, 1, 2}).tied, {0}));
  EXPECT_TRUE(holds(rank({row(170e3, 210e3), row(171e3, 204e3)}, {0, 1}).tied, {1, 0}));
}

}  // namespace
}  // namespace launchbench

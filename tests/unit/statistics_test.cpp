#include "core/statistics.hpp"

#include <cmath>
#include <limits>
#include <numeric>

#include "core/sampler.hpp"
#include "core/summary.hpp"
#include "support.hpp"

namespace launchbench {
namespace {

std::vector<double> noisy(std::mt19937& random, std::size_t count, double level, double spread) {
  std::lognormal_distribution<double> noise{std::log(level), spread};
  std::vector<double> samples(count);
  for (double& sample : samples) sample = noise(random);
  return sorted(samples);
}

TEST(Statistics, StudentTMatchesTheTables) {
  EXPECT_NEAR(student_t95(1), 12.706205, 1e-5);
  EXPECT_NEAR(student_t95(2), 4.302653, 1e-5);
  EXPECT_NEAR(student_t95(9), 2.262157, 1e-5);
  EXPECT_NEAR(student_t95(120), 1.979930, 1e-5);
}

TEST(Statistics, MedianIntervalTakesTheBinomialRanks) {
  std::vector<double> ranks(100);
  std::iota(ranks.begin(), ranks.end(), 1);
  EXPECT_EQ(median_interval(ranks).low, 40);
  EXPECT_EQ(median_interval(ranks).high, 61);
  ranks.resize(3);
  EXPECT_EQ(median_interval(ranks).low, 1);
  EXPECT_EQ(median_interval(ranks).high, 3);
}

TEST(Statistics, IntervalCoversTheTruthWhenProcessesDiffer) {
  std::mt19937 random{7};
  constexpr int runs = 2000;
  int covered = 0;
  int covered_by_one = 0;
  for (int run = 0; run < runs; ++run) {
    std::vector<std::vector<double>> processes;
    for (const double level : noisy(random, 3, 3000, 0.04))
      processes.push_back(noisy(random, 100, level, 0.03));
    const Interval all =
        process_interval(processes, quantile(processes[1], 0.5), 0).value_or(Interval{});
    const Interval one = median_interval(processes.front());
    covered += all.low <= 3000 && 3000 <= all.high ? 1 : 0;
    covered_by_one += one.low <= 3000 && 3000 <= one.high ? 1 : 0;
  }
  EXPECT_GT(covered, 0.94 * runs);
  EXPECT_LT(covered, 0.98 * runs);
  EXPECT_LT(covered_by_one, 0.3 * runs);
}

// The ends are from trimmed_mean_ci in SciPy, on the logarithms.
TEST(Statistics, ATrimmedIntervalIsThatOfTukeyAndMcLaughlin) {
  const Interval interval = between_processes({1000, 1800, 1030, 960, 1005, 995, 940, 1020}, 1);
  EXPECT_NEAR(interval.low, 967.912, 0.001);
  EXPECT_NEAR(interval.high, 1036.088, 0.001);
}

TEST(Statistics, TheMedianOfPairsErrsLessThanTheMedianAndIgnoresWildValues) {
  std::mt19937 random{7};
  double squares_of_pairs = 0;
  double squares_of_median = 0;
  for (int run = 0; run < 2000; ++run) {
    auto values = noisy(random, 12, 1000, 0.07);
    squares_of_pairs += std::pow(median_of_pairs(values) - 1000, 2);
    squares_of_median += std::pow(median(values) - 1000, 2);
    const double largest = values.back();
    values.insert(values.end(), 3, 1e6);
    ASSERT_LE(median_of_pairs(values), largest);
  }
  EXPECT_LT(squares_of_pairs, 0.85 * squares_of_median);
}

TEST(Statistics, IdenticalReadingsStillSpanOneTick) {
  const Interval interval =
      process_interval({{864, 864}, {864, 864}}, 864, 32).value_or(Interval{});
  EXPECT_EQ(interval.low, 832);
  EXPECT_EQ(interval.high, 896);
  EXPECT_FALSE(process_interval({{864}}, 864, 32));
}

TEST(Statistics, TwoPeaksAreToldFromTailsAndTicks) {
  std::mt19937 random{3};
  auto mixed = noisy(random, 140, 1000, 0.01);
  for (const double slow : noisy(random, 60, 1300, 0.01)) mixed.push_back(slow);
  EXPECT_TRUE(is_two_peaked(mixed, 0));
  for (int run = 0; run < 50; ++run) EXPECT_FALSE(is_two_peaked(noisy(random, 200, 1000, 0.4), 0));
  std::vector<double> close(50, 1000);
  close.resize(100, 1100);
  EXPECT_FALSE(is_two_peaked(close, 0));
  std::vector<double> ticks(50, 320);
  ticks.resize(100, 352);
  EXPECT_FALSE(is_two_peaked(ticks, 32));
}

TEST(StopRule, SaysWhyItStops) {
  std::mt19937 random{5};
  const StopRule rule;
  const auto steady = noisy(random, 40, 1000, 0.001);
  const auto wild = noisy(random, 40, 1000, 1);
  EXPECT_EQ(reason_to_stop(rule, steady, 0.01), StopReason::converged);
  EXPECT_EQ(reason_to_stop(rule, steady, 0.001), std::nullopt);
  EXPECT_EQ(reason_to_stop(rule, wild, 0.01), std::nullopt);
  EXPECT_EQ(reason_to_stop(rule, wild, 0.1), StopReason::budget);
  EXPECT_EQ(reason_to_stop(rule, noisy(random, 2000, 1000, 1), 0.01), StopReason::sample_limit);
  EXPECT_EQ(reason_to_stop(rule, {5e9}, 5), std::nullopt);
  EXPECT_EQ(reason_to_stop({.fixed_samples = 40}, wild, 0), StopReason::fixed_count);
}

TEST(StopRule, AnAdaptingBudgetGoesWhereTheMedianIsLeastSettled) {
  const auto spread_over = [](double share) {
    std::vector<double> samples(100);
    for (std::size_t i = 0; i < samples.size(); ++i)
      samples[i] = 1000 * (1 + share * (static_cast<double>(i) - 50) / 10);
    return samples;  // The median's interval reaches about `share` to each side.
  };
  const StopRule rule{.settles_after_share = 1.0 / 3, .stretches_budget = true};
  EXPECT_EQ(reason_to_stop(rule, spread_over(0.02), 0.02), std::nullopt);
  EXPECT_EQ(reason_to_stop(rule, spread_over(0.02), 0.04), StopReason::converged);
  EXPECT_EQ(reason_to_stop({}, spread_over(0.02), 0.04), std::nullopt);
  EXPECT_EQ(reason_to_stop(rule, spread_over(0.04), 0.1), StopReason::budget);
  EXPECT_EQ(reason_to_stop(rule, spread_over(0.08), 0.2), std::nullopt);
  EXPECT_EQ(reason_to_stop(rule, spread_over(0.08), 0.31), StopReason::budget);
}

TEST(StopRule, TimeThatWentIntoNoSamplesDoesNotMakeUpTheLeastTime) {
  const auto take = [](std::size_t count, std::vector<double>& samples) {
    samples.insert(samples.end(), count, 1000);
  };
  const StopRule rule{.budget_s = 100, .min_s = 0};
  std::vector<double> samples;
  sample(rule, 1e-6, take, samples);
  EXPECT_EQ(samples.size(), rule.min_samples);
  samples.clear();
  sample(rule, 1e-6, take, samples, [] { return 50.0; });
  EXPECT_EQ(samples.size(), rule.max_samples);
}

TEST(StopRule, AShortVisitOutlastsTheWarmingOfASlowCall) {
  const auto taken_of = [](const auto& sample_ns) {
    const StopRule rule{.budget_s = 0.008, .stretches_budget = true};
    std::vector<double> samples;
    double elapsed_s = 0;
    while (!reason_to_stop(rule, samples, elapsed_s))
      elapsed_s += 1e-9 * samples.emplace_back(sample_ns(static_cast<double>(samples.size())));
    return samples;
  };
  const auto warming = [](double index) { return 4e6 + 2e6 * std::exp(-index * index / 20); };
  EXPECT_NEAR(median(taken_of(warming)), 4e6, 0.2e6);
  const auto warming_for_long = [](double index) { return 2e5 + 2e5 * std::exp(-index / 30); };
  EXPECT_NEAR(median(taken_of(warming_for_long)), 2e5, 0.15e5);
  EXPECT_EQ(taken_of([](double) { return 4e6; }).size(), 3);
  EXPECT_EQ(taken_of([](double index) { return 50e6 - 2e6 * index; }).size(), 3);
}

TEST(Warnings, ClockIsJudgedAgainstNominalAndItself) {
  EXPECT_TRUE(holds(clock_warnings(1980, 1975, 1980), {}));
  EXPECT_TRUE(holds(clock_warnings(345, 345, 1980), {Warning::clock_low}));
  EXPECT_TRUE(holds(clock_warnings(1980, 1700, 1980), {Warning::clock_drift}));
}

TEST(Summary, LowClockKeepsItsFiguresAndGainsAWarning) {
  const Summary row = summarise({}, {{.samples_ns = {5, 6, 7}, .warnings = {Warning::clock_low}}});
  EXPECT_EQ(row.median_ns, 6);
  EXPECT_TRUE(mentions(row.full_note(), "[clock_low] the SM clock"));
}

TEST(Summary, StoppingEarlyWarnsOnlyWhereMoreSamplesWouldHelp) {
  const auto cut_short = [](std::vector<double> samples_ns, double resolution_ns = 0) {
    return Record{.samples_ns = std::move(samples_ns),
                  .stop_reason = StopReason::budget,
                  .resolution_ns = resolution_ns};
  };
  const auto warns = [](const std::vector<Record>& records) {
    return summarise({}, records).warnings.contains(Warning::not_converged);
  };
  EXPECT_TRUE(warns({cut_short({99, 100, 106})}));
  EXPECT_FALSE(warns({cut_short({96, 100, 104})}));
  EXPECT_FALSE(warns({cut_short({96, 128, 160}, 32)}));

  const std::vector differing_processes{cut_short({99, 100, 101}), cut_short({149, 150, 151})};
  EXPECT_FALSE(warns(differing_processes));
  EXPECT_TRUE(summarise({}, differing_processes).has_wide_interval());
  EXPECT_EQ(summarise({}, differing_processes).stop_reason, StopReason::budget);
}

TEST(Summary, DerivedMetricsFollowTheRowsMedian) {
  const auto repetition = [](double ns, double replays) {
    return Record{.samples_ns = {ns},
                  .metrics = {{"replays", replays}},
                  .bytes = 4000,
                  .peak_gb_s = 8,
                  .nominal_ns = 900};
  };
  const double never = std::numeric_limits<double>::infinity();
  const Summary row =
      summarise({}, {repetition(1000, never), repetition(990, 4), repetition(5000, never)});
  EXPECT_EQ(row.median_ns, 1000);
  EXPECT_EQ(row.metrics.at("bandwidth_gb_s"), 4);
  EXPECT_EQ(row.metrics.at("percent_of_peak"), 50);
  EXPECT_EQ(row.metrics.at("added_latency_ns"), 100);
  EXPECT_EQ(row.note, "replays: never");
}

TEST(Summary, TimesOfDifferentTimersAreNeverCombined) {
  const Summary row = summarise({}, {{.timer = Timer::kernel, .samples_ns = {1}},
                                     {.timer = Timer::graph, .samples_ns = {2}}});
  EXPECT_EQ(row.outcome, Outcome::failed);
}

}  // namespace
}  // namespace launchbench

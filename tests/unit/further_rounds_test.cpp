#include "run/further_rounds.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "core/summary.hpp"
#include "core/unshared_batches.hpp"

namespace launchbench {
namespace {

constexpr double true_ns = 1000;

// Runs made-up cases to the end. Each of the first repetitions takes `first_seconds`, and each
// further one a second. That share of them is on a shared core, and then nearly twice as slow.
std::vector<Summary> rows_of(const std::vector<Case>& cases, const std::vector<double>& spreads,
                             double first_seconds, double shared_share = 0) {
  std::mt19937 random{1};
  FurtherRounds rounds{cases, 3};
  std::vector<std::vector<Record>> records(cases.size());
  const auto visit = [&](std::size_t index, double seconds) {
    const double ns = true_ns * std::exp(spreads[index] * std::normal_distribution{}(random));
    Record& record = records[index].emplace_back(Record{.samples_ns = {ns}});
    if (shared_share > 0 && std::bernoulli_distribution{shared_share}(random))
      record = {.samples_ns = {1.8 * ns}, .metrics = {{shared_core_metric, 100}}};
    rounds.add(index, {record, {seconds}});
  };
  for (std::size_t i = 0; i < 3 * cases.size(); ++i) visit(i % cases.size(), first_seconds);
  for (auto chosen = rounds.next(); !chosen.empty(); chosen = rounds.next()) {
    for (const std::size_t index : chosen) visit(index, 1);
  }
  std::vector<Summary> rows;
  std::vector<ProcessMedians> medians;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    medians.push_back(keep_those_that_count(records[i], 3));
    rows.push_back(summarise(cases[i], records[i], 3));
  }
  widen_to_the_likely_reach(rows, likely_variances(cases, medians));
  return rows;
}

bool holds_the_truth(const Summary& row) {
  return row.interval && row.interval->low <= true_ns && true_ns <= row.interval->high;
}

TEST(FurtherRounds, NarrowTheIntervalsAndKeepThemTrue) {
  constexpr int count = 5000;
  const auto rows = rows_of(std::vector<Case>(count), std::vector(count, 0.04), 100);
  EXPECT_GE(std::ranges::count_if(rows, holds_the_truth), count * 95 / 100);
  EXPECT_LE(std::ranges::count_if(rows, &Summary::has_wide_interval), count / 100);
}

TEST(FurtherRounds, ReplaceThoseThatWereOnASharedCore) {
  constexpr int count = 5000;
  const auto rows = rows_of(std::vector<Case>(count), std::vector(count, 0.04), 100, 0.3);
  EXPECT_GE(std::ranges::count_if(rows, holds_the_truth), count * 935 / 1000);
  EXPECT_LE(std::ranges::count_if(rows, &Summary::has_wide_interval), count / 100);
  // Their spread does not count either, or every case would go on to the most repetitions.
  const auto went_far = [](const Summary& row) { return row.repetitions.size() > 12; };
  EXPECT_LE(std::ranges::count_if(rows, went_far), count / 100);
}

TEST(FurtherRounds, GoOnWhileEveryRepetitionIsOnASharedCore) {
  const std::vector<Case> cases(1);
  FurtherRounds rounds{cases, 3};
  const Record shared{.samples_ns = {true_ns}, .metrics = {{shared_core_metric, 100}}};
  for (int visit = 0; visit < most_repetitions - 1; ++visit)
    rounds.add(0, {shared, {visit < 3 ? 100.0 : 1.0}});
  EXPECT_EQ(rounds.next().size(), 1);
}

TEST(FurtherRounds, KeepTheIntervalsTrueWhereFewRepetitionsHadACoreAlone) {
  auto rows = rows_of(std::vector<Case>(500), std::vector(500, 0.04), 10, 0.8);
  // With none, there is nothing to tell the true time by.
  std::erase_if(rows, [](const Summary& row) { return row.min_ns > 1.4 * true_ns; });
  ASSERT_GT(rows.size(), 250);
  EXPECT_GE(std::ranges::count_if(rows, holds_the_truth), std::ssize(rows) * 95 / 100);
}

// The further rounds have no time, so these have three processes each.
TEST(FurtherRounds, DoNotTrustAFewProcessesThatAgreeByLuck) {
  constexpr int count = 5000;
  const auto rows = rows_of(std::vector<Case>(count), std::vector(count, 0.04), 0);
  // By their own spread alone, about one in six would seem to be within 5%.
  EXPECT_GE(std::ranges::count_if(rows, &Summary::has_wide_interval), count * 97 / 100);
}

TEST(FurtherRounds, LeaveASteadyCaseNarrowAmongNoisySiblings) {
  const auto rows = rows_of(std::vector<Case>(4), {0.001, 0.3, 0.3, 0.3}, 100);
  EXPECT_EQ(rows[0].repetitions.size(), 3);
  EXPECT_FALSE(rows[0].has_wide_interval());
}

TEST(FurtherRounds, CountAsSiblingsOnlyCasesThatTakeAboutAsLong) {
  std::vector<ProcessMedians> medians(4);
  for (const double off : {-1, 0, 1}) {
    medians[0].add({.samples_ns = {1e7 * (1 + 0.001 * off)}});
    for (std::size_t i = 1; i < 4; ++i) medians[i].add({.samples_ns = {1e4 * (1 + 0.1 * off)}});
  }
  EXPECT_NEAR(std::sqrt(likely_variances(std::vector<Case>(4), medians)[0]), 0.001, 0.0002);
}

TEST(FurtherRounds, AreOnlyForCasesThatCanGain) {
  const std::vector<Case> cases{{.family = "steady"},
                                {.family = "noisy"},
                                {.family = "alone", .stage = Stage::fresh_process}};
  const auto rows = rows_of(cases, {0.001, 0.5, 0.5}, 100);
  EXPECT_EQ(rows[0].repetitions.size(), 3);
  EXPECT_EQ(rows[1].repetitions.size(), most_repetitions);
  EXPECT_EQ(rows[2].repetitions.size(), 3);
}

TEST(FurtherRounds, TakeTwoFifthsAsLongAsTheFirstRepetitions) {
  std::size_t visits = 0;
  for (const Summary& row : rows_of(std::vector<Case>(100), std::vector(100, 0.1), 1))
    visits += row.repetitions.size();
  EXPECT_GT(visits, 415);
  EXPECT_LT(visits, 425);
}

TEST(FurtherRounds, KeepTheIntervalsTrueWhenTheTimeIsTooShortForAll) {
  constexpr int count = 5000;
  const auto rows = rows_of(std::vector<Case>(count), std::vector(count, 0.04), 2);
  EXPECT_GE(std::ranges::count_if(rows, holds_the_truth), count * 935 / 1000);
  EXPECT_GE(std::ranges::count_if(rows, &Summary::has_wide_interval), count / 10);
}

// The case that goes first, of equally uncertain ones whose first repetitions cost so much.
std::size_t first_chosen(const std::vector<Case>& cases, const std::vector<VisitCost>& costs) {
  FurtherRounds rounds{cases, 3};
  for (const double ns : {1000, 1050, 1000}) {
    for (std::size_t index = 0; index < cases.size(); ++index)
      rounds.add(index, {{.samples_ns = {ns}}, costs[index]});
  }
  return rounds.next().front();
}

TEST(FurtherRounds, CountTheStartOfAFamilysOwnWorker) {
  const Case apart{.family = "apart", .stage = Stage::own_worker};
  const Case shared{.family = "shared"};
  const std::vector<VisitCost> costs{{.seconds = 11, .start_seconds = 10}, {2}, {2}};
  EXPECT_EQ(first_chosen({apart, shared, shared}, costs), 1);
  EXPECT_EQ(first_chosen({shared, shared, shared}, costs), 0);
}

TEST(FurtherRounds, ChargeANewWorkerToTheCaseThatEndedTheOldOne) {
  const VisitCost ending{.seconds = 1, .ended_worker = true};
  const VisitCost next{.seconds = 12, .start_seconds = 10};
  EXPECT_EQ(first_chosen(std::vector<Case>(2), {ending, next}), 1);
}

TEST(FurtherRounds, PutAHopelessCaseAfterADearerOneThatCanBeFinished) {
  const std::vector<Case> cases{{.family = "hopeless"}, {.family = "dear"}};
  FurtherRounds rounds{cases, 3};
  const auto visit_both = [&](double seconds) {
    for (const double off : {-1, 0, 1}) {
      rounds.add(0, {{.samples_ns = {true_ns * (1 + 0.3 * off)}}, {seconds}});
      rounds.add(1, {{.samples_ns = {true_ns * (1 + 0.06 * off)}}, {4 * seconds}});
    }
  };
  visit_both(100);
  EXPECT_EQ(rounds.next().front(), 0) << "three processes cannot show that it is hopeless";
  visit_both(1);
  EXPECT_EQ(rounds.next().front(), 1);
}

TEST(FurtherRounds, FinishACaseThatHadOneWildProcess) {
  const std::vector<Case> cases(1);
  FurtherRounds rounds{cases, 3};
  std::vector<Record> records;
  for (const double ns : {1000, 1800, 1010, 990, 1005, 995}) {
    EXPECT_EQ(rounds.next().empty(), records.size() < 3);
    const double seconds = records.size() < 3 ? 100 : 1;
    rounds.add(0, {records.emplace_back(Record{.samples_ns = {ns}}), {seconds}});
  }
  EXPECT_TRUE(rounds.next().empty());
  EXPECT_FALSE(summarise(cases[0], records, 3).has_wide_interval());
  EXPECT_TRUE(summarise(cases[0], records, 6).has_wide_interval());
}

Record on_a_shared_core(double ns) {
  return {.samples_ns = {ns}, .metrics = {{shared_core_metric, 100}}};
}

TEST(FurtherRounds, LetAWildSiblingSayLittleOfACaseThatNeverHadACoreAlone) {
  std::vector<ProcessMedians> medians(2);
  for (const double ns : {1000, 1010, 990}) medians[0].add(on_a_shared_core(ns));
  for (const double ns : {1000, 1010, 2400}) medians[1].add({.samples_ns = {ns}});
  EXPECT_NEAR(std::sqrt(likely_variances(std::vector<Case>(2), medians)[0]), 0.05, 0.005);
}

TEST(FurtherRounds, DoNotJudgeACaseByTwoProcessesOfASibling) {
  std::vector<ProcessMedians> medians(2);
  for (const double ns : {1000, 1010, 990}) medians[0].add(on_a_shared_core(ns));
  for (const double ns : {true_ns, 4 * true_ns}) medians[1].add({.samples_ns = {ns}});
  EXPECT_EQ(likely_variances(std::vector<Case>(2), medians)[0], 0);
}

}  // namespace
}  // namespace launchbench

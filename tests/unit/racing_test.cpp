// The race, the guided search and resuming, against an executor that makes up its times.
#include <bit>
#include <cmath>
#include <map>
#include <random>

#include <fmt/format.h>

#include "core/json.hpp"
#include "core/text.hpp"
#include "fake_executor.hpp"
#include "os/process.hpp"
#include "support.hpp"
#include "tune/job/answers.hpp"
#include "tune/tuning.hpp"
#include "tune/verdict/set_cover.hpp"

namespace launchbench::tune {
namespace {

class Racing : public testing::Test {
 protected:
  // Into a new folder, unless it resumes.
  void tune(bool resumes = false) {
    if (!resumes) folder = scratch_.path() / std::to_string(runs_++);
    screened.clear();
    timed.clear();
    loaded.clear();
    FakeExecutor executor{[&](const Case& subject) { return answer(subject); }};
    Tuning tuning{options, settings, executor};
    tuning.prepare();
    tuning.run({.folder = folder, .resume = resumes});
    rows = tuning.finished().results.rows;
    verdict = join(words_in(file("verdict.txt")), " ");
  }

  [[nodiscard]] std::string file(const char* name) const {
    return read_file(folder / name, 1U << 24U);
  }
  [[nodiscard]] const Summary& row(std::size_t block) const { return rows.at(block - 1); }

  Options options{.file = SAMPLE_CUBIN,
                  .kernel = "first",
                  .arguments = "in[1000], out[1000]",
                  .block = "1:100:+1",
                  .grid = "1"};
  Plan settings;
  /// Negative for a wrong result.
  std::function<double(const Request&)> time_of = [](const Request& request) {
    return 10'000.0 * static_cast<double>(request.launch.shape.block[0]);
  };
  std::optional<std::size_t> screens_before_interrupt{};
  Record counters = unmeasured(Outcome::skipped, Timer::host, "for administrators only");
  std::map<std::int64_t, double> sustained_ns;  ///< By block, for those that are heavy.
  std::vector<std::int64_t> loaded;
  std::vector<std::int64_t> screened;
  std::map<std::int64_t, int> timed;
  std::vector<Summary> rows;
  std::string verdict;
  fs::path folder;

 private:
  Record under_load(const Request& request) {
    const std::int64_t block = request.launch.shape.block[0];
    loaded.push_back(block);
    Record record{.timer = Timer::kernel, .samples_ns = {time_of(request)}};
    if (sustained_ns.contains(block))
      record.metrics = {{"sustained_ns", sustained_ns.at(block)}, {"joules_per_call", 0.14}};
    return record;
  }

  Record answer(const Case& subject) {
    const Request request = decode_request(subject.payload);
    switch (request.task) {
      case Request::Task::examine:
      case Request::Task::examine_wide:
        return {.samples_ns = {1}, .answer = encode(Examination{.weak = {false}})};
      case Request::Task::compare: return {.samples_ns = {1}, .answer = encode(Agreement{true})};
      case Request::Task::count: return counters;
      case Request::Task::sustain_if_heavy:
      case Request::Task::sustain: return under_load(request);
      case Request::Task::screen:
        if (screened.size() == screens_before_interrupt) throw Interrupted{};
        screened.push_back(request.launch.shape.block[0]);
        break;
      case Request::Task::time: ++timed[request.launch.shape.block[0]]; break;
      default: return unmeasured(Outcome::skipped, subject.point.timer, "");
    }
    const double ns = time_of(request);
    if (ns < 0) return unmeasured(Outcome::failed, subject.point.timer, "wrong result");
    return {.timer = subject.point.timer,
            .samples_ns = {ns, ns},
            .resolution_ns = 32,
            .verified = true,
            .metrics = {{"suggested_threads", 1024}}};
  }

  TemporaryFolder scratch_;
  int runs_{0};
};

TEST_F(Racing, OnlyContendersAreTimedInFullAndTheRestSayThatTheyAreRough) {
  tune();
  EXPECT_EQ(screened.size(), 100);
  EXPECT_TRUE(holds(timed, {{1, 3}, {2, 3}, {3, 3}}));
  EXPECT_FALSE(row(3).warnings.contains(Warning::rough));
  EXPECT_TRUE(row(4).warnings.contains(Warning::rough));
  EXPECT_TRUE(mentions(verdict, "32 of the first 32 agree"));

  options.no_race = true;
  tune();
  EXPECT_EQ(timed.size(), 100);
  EXPECT_FALSE(row(100).warnings.contains(Warning::rough));
}

TEST_F(Racing, HeavyFinalistsAreRankedByALastingLoad) {
  time_of = [](const Request& request) {
    const std::int64_t block = request.launch.shape.block[0];
    return block == 1 ? 170'000.0 : block == 2 ? 180'000.0 : 300'000.0;
  };
  sustained_ns = {{1, 210'000}, {2, 190'000}};
  tune();
  EXPECT_TRUE(holds(loaded, {1, 2}));
  EXPECT_EQ(row(2).median_ns, 180'000);
  EXPECT_EQ(row(2).metrics.at("sustained_ns"), 190'000);
  EXPECT_TRUE(mentions(verdict, "Best block 2 "));
  EXPECT_TRUE(mentions(verdict, "In a loop that lasts it takes 190.0"));
  EXPECT_TRUE(mentions(verdict, "In a short burst block 1 "));
  EXPECT_FALSE(mentions(verdict, "Faster but"));
  EXPECT_TRUE(mentions(file("best.json"), R"("sustained_ns": 190000)"));
  tune(true);
  EXPECT_TRUE(loaded.empty());
  EXPECT_TRUE(mentions(verdict, "Best block 2 "));

  sustained_ns.clear();
  tune();
  EXPECT_TRUE(holds(loaded, {1}));
  EXPECT_TRUE(mentions(verdict, "Best block 1 "));
  EXPECT_FALSE(mentions(verdict, "loop that lasts"));
}

TEST_F(Racing, ShortAndMemoryBoundKernelsGetNoLastingLoad) {
  tune();
  EXPECT_TRUE(loaded.empty());
  time_of = [](const Request&) { return 500'000.0; };
  options.block = "1,2";
  options.bytes = "900000000";
  tune();
  EXPECT_TRUE(loaded.empty());
}

TEST_F(Racing, ALuckyScreeningIsNeitherTheFigureNorTheEndOfTheOthers) {
  time_of = [](const Request& request) {
    const auto block = static_cast<double>(request.launch.shape.block[0]);
    if (block <= 3) return request.task == Request::Task::screen ? 1000 : 900'000.0;
    return 10'000 * block;
  };
  tune();
  EXPECT_EQ(row(1).median_ns, 900'000);
  EXPECT_TRUE(mentions(verdict, "Best block 4 grid 1 at 40.00"));
  EXPECT_EQ(row(4).repetitions.size(), 3);
}

TEST_F(Racing, WhenEveryFinalistProvesWrongADroppedRowIsCheckedBeforeItWins) {
  time_of = [](const Request& request) {
    const auto block = static_cast<double>(request.launch.shape.block[0]);
    return block <= 7 && request.task == Request::Task::time ? -1 : 10'000 * block;
  };
  tune();
  EXPECT_EQ(row(7).outcome, Outcome::failed);
  EXPECT_TRUE(mentions(verdict, "Best block 8 "));
  EXPECT_EQ(row(8).repetitions.size(), 3);
}

TEST_F(Racing, AContenderThatFallsBehindCostsNoFurtherProcess) {
  time_of = [](const Request& request) {
    const std::int64_t block = request.launch.shape.block[0];
    if (block == 5) return request.task == Request::Task::screen ? 10'000.0 : 11'000;
    return block <= 4 ? 10'000.0 : 50'000;
  };
  tune();
  EXPECT_TRUE(holds(timed, {{1, 3}, {2, 3}, {3, 3}, {4, 3}, {5, 1}}));
  EXPECT_TRUE(row(5).warnings.contains(Warning::rough));
}

TEST_F(Racing, AnInterruptRanksWhatThereIsAndResumingDoesOnlyTheRest) {
  screens_before_interrupt = 40;
  tune();
  EXPECT_TRUE(mentions(verdict, "Fastest so far"));
  EXPECT_FALSE(fs::exists(folder / "best.json"));
  screens_before_interrupt.reset();
  tune(true);
  EXPECT_EQ(screened.size(), 60);
  EXPECT_TRUE(mentions(verdict, "Best block 1 "));
  tune(true);
  EXPECT_TRUE(screened.empty() && timed.empty());
  EXPECT_EQ(row(1).repetitions.size(), 3);

  options.shared = "8";
  tune(true);
  EXPECT_EQ(screened.size(), 100) << "another launch must not get the old times";
  options.block = "1,2";
  EXPECT_TRUE(mentions(refusal_of([&] {
                         tune(true);
                         return 0;
                       }),
                       "other cases or options"));
}

TEST_F(Racing, AGuidedSearchRepeatsFollowsItsSeedAndCanBeExtended) {
  options.search = "guided";
  options.block = "1:1000:+1";
  options.grid = "1:1000:+1";
  options.axes = {"unused=1:1000:+1"};
  options.max_configurations = 60;
  tune();
  const auto first = screened;
  EXPECT_EQ(rows.size(), 60);
  EXPECT_LE(std::ranges::min(first), 2);
  EXPECT_TRUE(mentions(verdict, "of the 60 tried"));
  tune();
  EXPECT_EQ(screened, first);
  options.max_configurations = 70;
  tune(true);
  EXPECT_EQ(screened.size(), 10);
  settings.settings.seed = 2;
  tune();
  screened.resize(first.size());
  EXPECT_NE(screened, first);
}

TEST_F(Racing, AGuidedSearchEndsWithItsSpaceOrItsTime) {
  options.search = "guided";
  options.constraints = {"block.x % 2 == 1"};
  tune();
  EXPECT_EQ(std::set(screened.begin(), screened.end()).size(), 50);
  EXPECT_EQ(rows.size(), 50);
  options.max_time_s = 1e-9;
  tune();
  EXPECT_LT(rows.size(), 20);
  EXPECT_TRUE(mentions(verdict, "Best of the"));
}

TEST_F(Racing, EachVariantsBestIsTimedInFullAndTheWinnerIsWrittenForABuild) {
  Options slow = options;
  slow.name = "slow one";
  slow.kernel = "second";
  slow.block = "500,600";
  options.name = "quick";
  options.axes = {R"(text=a"b\)"};
  options.variants = {options, slow};
  options.reference = "slow one";
  options.why = true;
  tune();
  EXPECT_TRUE(holds(timed, {{1, 3}, {2, 3}, {3, 3}, {500, 3}}));
  EXPECT_TRUE(mentions(verdict, "500.00 as fast as slow one block 500"));
  EXPECT_TRUE(mentions(verdict, "No counters could be read for administrators only"));
  EXPECT_TRUE(mentions(file("verdict.txt"), "--only variant=quick,block=1"));

  const Json best = Json::parse(file("best.json"))["problems"][0]["best"];
  EXPECT_EQ(best["variant"], "quick");
  EXPECT_EQ(best["block"], Json({1, 1, 1}));
  EXPECT_EQ(best["check"], "reference");
  EXPECT_TRUE(mentions(file("best.h"), "#define LAUNCHBENCH_BEST_VARIANT_quick 1\n"));
  EXPECT_TRUE(mentions(file("best.h"), R"(#define LAUNCHBENCH_BEST_text "a\"b\\")"));
}

// What a compiler says of `code` after these headers; nothing if it accepts it.
std::string complaints_about(const std::vector<fs::path>& folders, const std::string& code) {
  const TemporaryFolder scratch;
  std::string source;
  for (const fs::path& folder : folders)
    source += "#include \"" + (folder / "best.h").string() + "\"\n";
  write_file(scratch.path() / "use.cpp", source + code + "\n");
  const Command compile{.arguments = {CXX_COMPILER, "-fsyntax-only", "-Wall", "use.cpp"},
                        .folder = scratch.path()};
  return run_to_end(compile, Seconds{60}).output;
}

TEST_F(Racing, OneProgramCanIncludeSeveralBestHeaders) {
  const auto tuned = [&](const char* kernel, const char* block, const char* axis) {
    options.kernel = kernel;
    options.block = block;
    options.axes = {axis};
    tune();
    return folder;
  };
  const fs::path first = tuned("first", "3,9", "tile=4");
  const fs::path second = tuned("second", "5,9", "depth=6");
  const fs::path first_again = tuned("first", "7,9", "tile=4");

  EXPECT_EQ(
      complaints_about({first, first}, "static_assert(LAUNCHBENCH_BEST_LAUNCH_BLOCK_X == 3);"), "");
  EXPECT_EQ(
      complaints_about({first, second},
                       "static_assert(LAUNCHBENCH_first_BEST_LAUNCH_BLOCK_X == 3);"
                       "static_assert(LAUNCHBENCH_second_BEST_LAUNCH_BLOCK_X == 5);"
                       "static_assert(LAUNCHBENCH_BEST_tile == 4 && LAUNCHBENCH_BEST_depth == 6);"),
      "");
  EXPECT_EQ(complaints_about({first, first_again},
                             "static_assert(LAUNCHBENCH_first_BEST_LAUNCH_BLOCK_X == 7);"),
            "");
  for (const char* use : {"int block = LAUNCHBENCH_BEST_LAUNCH_BLOCK_X;",
                          "#if LAUNCHBENCH_BEST_LAUNCH_BLOCK_X == 3\n#endif"})
    EXPECT_TRUE(mentions(complaints_about({first, second}, use), "ambiguous_use_a_name_like"));
}

// The best block is a hundredth of the elements, and each doubling or halving costs 4%.
double time_by_size(const Request& request) {
  const auto elements = static_cast<double>(request.launch.outputs().front().count);
  const auto block = static_cast<double>(request.launch.shape.block[0]);
  return 1e6 * (1 + 0.04 * std::abs(std::log2(100 * block / elements)));
}

TEST_F(Racing, AnySizeLooksUpTheWinnerOfTheNearest) {
  options.arguments = "in[m*n], out[m*n]";
  options.axes = {"m=1,4", "n=100,400,1600"};
  options.constraints = {"m*n < 6400"};
  options.block = "1:16:*2";
  options.grid = "ceil(m*n/block.x)";
  time_of = time_by_size;
  tune();
  std::string checks;
  for (const auto& [sizes, block] : std::map<std::string, int>{{"1, 1", 1},
                                                               {"1, 199", 1},
                                                               {"1, 200", 4},
                                                               {"1, 1 << 30", 16},
                                                               {"3, 90", 4},
                                                               {"9, 9000", 16}})
    checks += fmt::format("static_assert(LAUNCHBENCH_first_BEST_LAUNCH_BLOCK_X_FOR({}) == {});",
                          sizes, block);
  EXPECT_EQ(complaints_about({folder}, checks), "");
  EXPECT_FALSE(contains(file("best.h"), "GRID_X_FOR"));
}

TEST_F(Racing, ASizeAtWhichNothingWorkedGetsNoNeighboursWinner) {
  options.arguments = "in[n], out[n]";
  options.axes = {"n=100,400,1600"};
  options.block = "1:16:*2";
  time_of = [](const Request& request) {
    return request.launch.outputs().front().count == 400 ? -1 : time_by_size(request);
  };
  tune();
  EXPECT_TRUE(mentions(verdict, "the 2 sizes that have a winner out of 3"));
  EXPECT_EQ(
      complaints_about({folder},
                       "#define BLOCK LAUNCHBENCH_first_BEST_LAUNCH_BLOCK_X_FOR\n"
                       "static_assert(BLOCK(199) == 1 && BLOCK(400) == 0 && BLOCK(800) == 16);"),
      "");
}

TEST_F(Racing, AShapeFromAFormulaHasNoLookup) {
  options.arguments = "in[n], out[n]";
  options.axes = {"n=100,400", "grid=ceil(n/block.x),ceil(n/block.x)+1"};
  options.block = "1:4:*2";
  options.grid = "";
  time_of = time_by_size;
  tune();
  EXPECT_TRUE(contains(file("best.h"), "BLOCK_X_FOR"));
  EXPECT_FALSE(contains(file("best.h"), "GRID_X_FOR"));
}

TEST_F(Racing, SeveralSizesGetOneConfigurationAndTheFewestWithinTheMargin) {
  options.arguments = "in[n], out[n]";
  options.axes = {"n=100,400,1600,6400"};
  options.block = "1:64:*2";
  time_of = time_by_size;
  tune();
  EXPECT_TRUE(mentions(verdict, "best one configuration is block 8 at worst roughly 12.0 slower"));
  EXPECT_TRUE(mentions(verdict, "2 configurations stay within 5 block 2 for n 100 and 1 more"));
  const Json sizes = Json::parse(file("best.json")).at("across_sizes").at(0);
  EXPECT_EQ(sizes.at("fewest").at(1).at("choices").at("block"), 32);
  EXPECT_EQ(sizes.at("lookup").at(1),
            Json::parse(R"({"from": {"n": 200}, "below": {"n": 800}, "problem": 1})"));

  options.margin_percent = 1;
  tune();
  EXPECT_TRUE(mentions(verdict, "4 configurations stay within 1 "));
}

TEST(SetCover, IsAsSmallAsAnyThatTryingAllFinds) {
  std::mt19937 random{1};
  for (int round = 0; round < 200; ++round) {
    std::vector<std::set<std::size_t>> sets(7);
    for (auto& set : sets) set = {random() % 9, random() % 9, random() % 9};
    const auto union_of = [&](unsigned mask) {
      std::set<std::size_t> all;
      for (std::size_t i = 0; i < sets.size(); ++i) {
        if ((mask >> i & 1U) != 0) all.insert(sets[i].begin(), sets[i].end());
      }
      return all;
    };
    unsigned found = 0;
    for (const std::size_t i : smallest_cover(sets)) found |= 1U << i;
    ASSERT_EQ(union_of(found), union_of(127));
    for (unsigned mask = 0; mask < 128; ++mask)
      ASSERT_TRUE(std::popcount(mask) >= std::popcount(found) || union_of(mask) != union_of(127));
  }
}

TEST_F(Racing, OnlyATimeoutThatWasGivenBindsTheCompilers) {
  const auto limit_s = [&] {
    FakeExecutor executor{[](const Case&) { return Record{}; }};
    Tuning tuning{options, settings, executor};
    tuning.prepare();
    return tuning.experiment().services().limit.count();
  };
  EXPECT_EQ(limit_s(), 1800);
  options.timeout_s = 60;
  EXPECT_EQ(limit_s(), 60);
}

TEST(Forecast, LeavesOutTheSlowStart) {
  Forecast forecast;
  EXPECT_EQ(forecast.seconds_left(64, 2064, 20), std::nullopt);
  EXPECT_EQ(forecast.seconds_left(264, 2064, 30), 90);
}

TEST(Space, FindsEachOfAFewAllowedPositionsOnce) {
  Space space{{100, 100, 10}, [](const Position& at) { return at[0] == 7 && at[1] == 9; }};
  Random random{1};  // NOLINT(bugprone-random-generator-seed)
  std::multiset<std::uint32_t> found;
  while (const auto position = space.draw(random)) found.insert(position->back());
  EXPECT_TRUE(holds(found, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}));
}

}  // namespace
}  // namespace launchbench::tune

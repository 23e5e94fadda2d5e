// What `tune` says to ship when several sizes were swept.
#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <random>

#include "core/json.hpp"
#include "made_up_sweep.hpp"
#include "tune/verdict/set_cover.hpp"

namespace launchbench::tune {
namespace {

using Sizes = MadeUpSweep;
constexpr std::int64_t sm_count = 100;  // Of the fake executor.

// The best block is a hundredth of the elements, and each doubling or halving costs 4%.
double time_by_size(const Request& request) {
  const auto elements = static_cast<double>(request.launch.outputs().front().count);
  const auto block = static_cast<double>(request.launch.shape.block[0]);
  return 1e6 * (1 + 0.04 * std::abs(std::log2(100 * block / elements)));
}

TEST_F(Sizes, AnySizeLooksUpTheWinnerOfTheNearest) {
  job.common.arguments = "in[m*n], out[m*n]";
  job.common.axes = {"m=1,4", "n=100,400,1600"};
  job.common.constraints = {"m*n < 6400"};
  job.common.block = "1:16:*2";
  job.common.grid = "ceil(m*n/block.x)";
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

TEST_F(Sizes, ASizeBetweenTwoGetsWhatIsGoodAtBoth) {
  job.common.arguments = "in[n], out[n]";
  job.common.axes = {"n=100,1600"};
  job.common.block = "1,2,4";
  time_of = [](const Request& request) {
    const std::int64_t block = request.launch.shape.block[0];
    const std::int64_t winner = request.launch.outputs().front().count == 100 ? 1 : 4;
    return block == winner ? 1e6 : block == 2 ? 1.1e6 : 2e6;
  };
  tune();
  EXPECT_EQ(complaints_about({folder},
                             "#define BLOCK LAUNCHBENCH_first_BEST_LAUNCH_BLOCK_X_FOR\n"
                             "static_assert(BLOCK(1) == 1 && BLOCK(110) == 1 && BLOCK(400) == 2);"
                             "static_assert(BLOCK(1500) == 4 && BLOCK(9000) == 4);"),
            "");
}

TEST_F(Sizes, ASizeThatWouldLeaveAWaveHalfEmptyGetsSmallerBlocks) {
  const std::int64_t wave = 8 * sm_count;
  job.common.arguments = "in[n], out[n]";
  job.common.axes = {fmt::format("n={},{}", wave, 4 * wave)};
  job.common.block = "1,8";
  job.common.grid = "ceil(n/block.x)";
  // A block of 8 does the work of eight of 1 in the time of seven.
  time_of = [](const Request& request) {
    const LaunchShape& shape = request.launch.shape;
    const double waves = std::ceil(static_cast<double>(shape.grid[0]) / sm_count);
    return waves * (shape.block[0] == 8 ? 7e5 : 1e5);
  };
  tune();
  const std::string checks = fmt::format(
      "#define BLOCK LAUNCHBENCH_first_BEST_LAUNCH_BLOCK_X_FOR\n"
      "static_assert(BLOCK({0}) == 8 && BLOCK({0} + 8) == 1);"
      "static_assert(BLOCK(2 * {0}) == 8 && BLOCK(2 * {0} + 1) == 1);",
      wave);
  EXPECT_EQ(complaints_about({folder}, checks), "");
}

TEST_F(Sizes, ASizeAtWhichNothingWorkedGetsNoNeighboursWinner) {
  job.common.arguments = "in[n], out[n]";
  job.common.axes = {"n=100,400,1600"};
  job.common.block = "1:16:*2";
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

TEST_F(Sizes, AShapeFromAFormulaHasNoLookup) {
  job.common.arguments = "in[n], out[n]";
  job.common.axes = {"n=100,400", "grid=ceil(n/block.x),ceil(n/block.x)+1"};
  job.common.block = "1:4:*2";
  job.common.grid = "";
  time_of = time_by_size;
  tune();
  EXPECT_TRUE(contains(file("best.h"), "BLOCK_X_FOR"));
  EXPECT_FALSE(contains(file("best.h"), "GRID_X_FOR"));
}

TEST_F(Sizes, SeveralSizesGetOneConfigurationAndTheFewestWithinTheMargin) {
  job.common.arguments = "in[n], out[n]";
  job.common.axes = {"n=100,400,1600,6400"};
  job.common.block = "1:64:*2";
  time_of = time_by_size;
  tune();
  EXPECT_TRUE(mentions(verdict, "best one configuration is block 8 at worst roughly 12.0 slower"));
  EXPECT_TRUE(mentions(verdict, "2 configurations stay within 5 block 2 for n 100 and 1 more"));
  const Json sizes = Json::parse(file("best.json")).at("across_sizes").at(0);
  EXPECT_EQ(sizes.at("fewest").at(1).at("choices").at("block"), 32);
  EXPECT_EQ(sizes.at("lookup").back().at("use").at("block").at(0), 64);

  job.margin_percent = 1;
  tune();
  EXPECT_TRUE(mentions(verdict, "4 configurations stay within 1 "));
  EXPECT_TRUE(mentions(verdict, "For all 4 sizes"));

  job.common.axes = {"n=100,400"};
  tune();
  EXPECT_TRUE(mentions(verdict, "For both sizes"));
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

}  // namespace
}  // namespace launchbench::tune

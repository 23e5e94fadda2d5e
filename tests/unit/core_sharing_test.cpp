#include "os/core_sharing.hpp"

#include <gtest/gtest.h>
#include <sched.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/unshared_batches.hpp"

namespace launchbench {
namespace {

using namespace std::chrono_literals;

// Sixteen cores. A move leaves the new core shared for 0.2 ms, as it does in a virtual machine.
class PretendCores : public Cores {
 public:
  double slowness() override {
    time += 15us;
    if (odd_reading > 0) return std::exchange(odd_reading, 0);
    return unshared.contains(present) && time - moved_at > 200us ? 1 : 1.8;
  }
  Clock::time_point now() override { return time; }
  std::vector<int> others() override {
    std::vector<int> all;
    for (int step = 1; step < 16; ++step) all.push_back((present + step) % 16);
    return all;
  }
  void move_to(int core) override {
    present = core;
    moved_at = time;
    ++moves;
  }

  std::set<int> unshared{};
  int present{0};
  int moves{0};
  double odd_reading{0};  // For the next reading alone.
  Clock::time_point time{1s};
  Clock::time_point moved_at{};
};

struct CoreSharing : testing::Test {
  void start_where_all_are_unshared() {
    for (int core = 0; core < 16; ++core) cores.unshared.insert(core);
    ASSERT_TRUE(finder.find_an_unshared_core());
  }

  PretendCores cores;
  CoreFinder finder{cores};
};

TEST_F(CoreSharing, AThreadThatStartsOnASharedCoreFindsAnUnsharedOne) {
  cores.unshared = {3};
  EXPECT_TRUE(finder.find_an_unshared_core());
  EXPECT_EQ(cores.present, 3);
}

TEST_F(CoreSharing, AThreadStaysUntilItsCoreIsShared) {
  start_where_all_are_unshared();
  cores.moves = 0;
  EXPECT_TRUE(finder.find_an_unshared_core());
  EXPECT_EQ(cores.moves, 0);

  const int far_one = (cores.present + 14) % 16;
  cores.unshared = {far_one};
  EXPECT_TRUE(finder.is_on_a_shared_core());
  EXPECT_TRUE(finder.find_an_unshared_core());
  EXPECT_EQ(cores.present, far_one);
}

TEST_F(CoreSharing, OneLowReadingDoesNotMakeEveryCoreSeemShared) {
  start_where_all_are_unshared();
  cores.odd_reading = 0.5;
  EXPECT_FALSE(finder.is_on_a_shared_core());
  EXPECT_FALSE(finder.is_on_a_shared_core());
}

TEST_F(CoreSharing, WhereAllAreSharedSearchingTakesLittleOfTheTimeAndGoesOnLater) {
  start_where_all_are_unshared();
  cores.unshared.clear();
  const auto start = cores.time;
  for (int batch = 0; batch < 1000; ++batch) {
    EXPECT_FALSE(finder.find_an_unshared_core());
    cores.time += 1ms;
  }
  EXPECT_LT(cores.time - start, 1400ms);

  cores.unshared = {5};
  cores.time += 100ms;
  EXPECT_TRUE(finder.find_an_unshared_core());
  EXPECT_EQ(cores.present, 5);
}

// Each sample takes 0.1 ms, and reads 2 on a shared core. Some batches end on one. The first
// sample after a move reads 5.
struct Batches : CoreSharing {
  std::vector<double> samples_of(int batches, Seconds spare, const std::set<int>& spoilt) {
    start_where_all_are_unshared();
    int moves_seen = cores.moves;
    const auto take = [&](std::size_t count, std::vector<double>& samples) {
      if (count > 1 && spoilt.contains(taken++)) cores.unshared.erase(cores.present);
      cores.time += count * 100us;
      samples.insert(samples.end(), count, cores.unshared.contains(cores.present) ? 1 : 2);
      if (std::exchange(moves_seen, cores.moves) != cores.moves)
        samples[samples.size() - count] = 5;
    };
    UnsharedBatches unshared{finder, take, 100us, spare};
    std::vector<double> samples;
    for (int batch = 0; batch < batches; ++batch) unshared.take(10, samples);
    shared_percent = unshared.shared_percent();
    return samples;
  }

  int taken{0};
  double shared_percent{0};
};

TEST_F(Batches, OneThatEndsOnASharedCoreIsTakenAgainAfterAWarmUp) {
  EXPECT_EQ(samples_of(4, 8ms, {1, 2}), std::vector<double>(40, 1));
  EXPECT_EQ(taken, 6);
  EXPECT_EQ(shared_percent, 0);
}

TEST_F(Batches, WithoutTimeToSpareItIsKeptAndCounted) {
  const auto samples = samples_of(4, 0ms, {3});
  EXPECT_EQ(std::ranges::count(samples, 2), 10);
  EXPECT_EQ(taken, 4);
  EXPECT_EQ(shared_percent, 25);
}

TEST(RealCores, ASearchLeavesTheThreadTheCoresThatItHad) {
  cpu_set_t before{};
  ASSERT_EQ(sched_getaffinity(0, sizeof before, &before), 0);
  EXPECT_EQ(std::ssize(real_cores().others()), CPU_COUNT(&before) - 1);
  CoreFinder{real_cores()}.find_an_unshared_core();
  cpu_set_t after{};
  ASSERT_EQ(sched_getaffinity(0, sizeof after, &after), 0);
  EXPECT_TRUE(CPU_EQUAL(&before, &after));
}

}  // namespace
}  // namespace launchbench

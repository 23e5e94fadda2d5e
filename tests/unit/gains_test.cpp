#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "advise/analysis.hpp"
#include "made_timeline.hpp"

namespace launchbench::advise {
namespace {

constexpr timeline::Time us = 1000;

// The gain of that change to 200 such steps; 1 if it is not advised.
double gain_of(ChangeKind kind, const std::function<void(MadeTimeline&, int)>& step) {
  MadeTimeline made;
  for (int number = 0; number < 200; ++number) step(made, number);
  const timeline::Timeline run = made.done();
  const Findings findings = analyse(run, Costs::published());
  const auto advice = std::ranges::find(findings.advice, kind, &Advice::kind);
  if (advice == findings.advice.end()) return 1;
  EXPECT_LE(advice->low_ns, advice->step_ns);
  EXPECT_GE(advice->high_ns, advice->step_ns);
  return findings.step_ns() / advice->step_ns;
}

TEST(Gain, OfAGraphIsTheLaunchesThatItRemoves) {
  // The launches take 410 µs. The kernels take 200 µs, and a little less in a graph.
  const auto step = [](MadeTimeline& made, int /*number*/) { made.step("a", 100, 2 * us); };
  EXPECT_NEAR(gain_of(ChangeKind::graph, step), 417.0 / 200, 0.1);
}

TEST(Gain, CountsTheStallsThatAChangeLeaves) {
  const auto step = [](MadeTimeline& made, int number) {
    made.think(number % 20 == 10 ? 20'000 * us : 0);
    made.step("a", 100, 2 * us);
  };
  EXPECT_NEAR(gain_of(ChangeKind::graph, step), 1417.0 / 1200, 0.01);
}

TEST(Gain, OfAGraphLeavesTheHostsOwnWork) {
  const auto step = [](MadeTimeline& made, int /*number*/) {
    for (int i = 0; i < 10; ++i) {
      made.think(200 * us);
      made.launch("a", us);
    }
    made.wait();
  };
  EXPECT_EQ(gain_of(ChangeKind::graph, step), 1);
}

TEST(Gain, OfStreamsNeedsNarrowKernelsOnBuffersOfTheirOwn) {
  const auto gain_with = [](std::uint64_t buffers, std::int64_t blocks) {
    return gain_of(ChangeKind::streams, [&](MadeTimeline& made, int /*number*/) {
      for (std::uint64_t i = 0; i < 4; ++i) made.launch("a", 1000 * us, 1 + i % buffers, blocks);
      made.wait();
    });
  };
  EXPECT_NEAR(gain_with(4, 1), 3.9, 0.1);
  EXPECT_NEAR(gain_with(2, 1), 2, 0.05);
  EXPECT_EQ(gain_with(1, 1), 1);
  EXPECT_EQ(gain_with(4, 1000), 1);
}

TEST(Gain, OfHostWorkBesideTheGpusIsTheShorterOfTheTwo) {
  const auto step = [](MadeTimeline& made, int /*number*/) {
    made.think(500 * us);
    made.step("a", 1, 1000 * us);
  };
  EXPECT_NEAR(gain_of(ChangeKind::host_beside_gpu, step), 1.5, 0.02);
}

TEST(Gain, IsNoneWhereEarlierWorkHoldsTheLoopUp) {
  MadeTimeline made;
  made.launch("long", 2'000'000 * us);
  for (int step = 0; step < 200; ++step) {
    for (const char* kernel : {"a", "b", "c"}) made.launch(kernel, us);
  }
  made.wait();
  const timeline::Timeline run = made.done();
  EXPECT_TRUE(analyse(run, Costs::published()).advice.empty());
}

TEST(LongRun, HasTheGpuTimeOfItsLateStepsAndNoGainFromRunningAhead) {
  MadeTimeline made;
  for (timeline::Time step = 0; step < 1000; ++step) made.step("a", 1, (1000 + 2 * step) * us);
  timeline::Timeline run = made.done();
  make_hole(run, 1100, 1900);
  make_hole(run, 600, 1000);
  const Findings findings = analyse(run, Costs::published());
  EXPECT_EQ(findings.bound, Bound::gpu);
  EXPECT_NEAR(findings.kernels.front().ns.value_or(0), 2000 * us, 40 * us);
  EXPECT_TRUE(findings.advice.empty());
}

TEST(Player, KeepsEveryOrderAndNeverOverbooksAnEngine) {
  std::mt19937 random{5};
  for (int trial = 0; trial < 100; ++trial) {
    DependencyGraph graph;
    double computing_ns = 0;
    for (ActionId id = 0; id < 60; ++id) {
      Action action{.blocks = random() % 10 == 0,
                    .engine = static_cast<Engine>(random() % 3),
                    .call_ns = 1,
                    .work_ns = static_cast<double>(random() % 100),
                    .share = random() % 2 == 0 ? 1 : 0.25};
      std::vector<ActionId> earlier(id > 0 ? random() % 3 : 0);
      std::ranges::generate(earlier, [&] { return static_cast<ActionId>(random() % id); });
      graph.set_comes_after(action, earlier);
      graph.actions.push_back(action);
      computing_ns += action.engine == Engine::compute ? action.share * action.work_ns : 0;
    }
    const Played played = play(graph);
    ASSERT_GE(played.total_ns, computing_ns);
    for (ActionId id = 0; id < graph.actions.size(); ++id) {
      const ActionTimes& own = played.times[id];
      ASSERT_GE(own.start_ns, own.called_ns);
      ASSERT_TRUE(!graph.actions[id].blocks || own.returned_ns >= own.end_ns);
      for (const ActionId earlier : graph.comes_after(graph.actions[id]))
        ASSERT_GE(own.start_ns, played.times[earlier].end_ns);
    }
  }
}

}  // namespace
}  // namespace launchbench::advise

#include <gtest/gtest.h>

#include <random>

#include "made_timeline.hpp"
#include "steps/account.hpp"
#include "steps/repeats.hpp"
#include "timeline/lines.hpp"

namespace launchbench::steps {
namespace {

using timeline::Timeline;

constexpr Time ms = 1'000'000;

std::vector<PartKind> kinds_in(const std::vector<Part>& account) {
  std::vector<PartKind> kinds;
  for (const Part& part : account) kinds.push_back(part.kind);
  return kinds;
}

// Loops, stray work and pauses in any order.
Timeline random_run(std::mt19937& random) {
  MadeTimeline made;
  for (auto parts = random() % 6; parts > 0; --parts) {
    const std::string kernel(1, static_cast<char>('a' + random() % 4));
    const auto launches = static_cast<int>(random() % 5);
    for (auto steps = random() % 40; steps > 0; --steps) {
      made.think(random() % 20 == 0 ? ms : 0);
      made.step(kernel, random() % 10 == 0 ? 7 : launches);
    }
    made.think(static_cast<Time>(random() % 3) * ms);
  }
  return made.done();
}

TEST(Repeats, APlantedOneIsFoundAmongNoise) {
  std::mt19937_64 random{1};
  for (int trial = 0; trial < 200; ++trial) {
    const Repeat planted{random() % 50, 1 + random() % 40, 3 + random() % 20};
    std::vector<std::uint64_t> symbols(planted.end() + random() % 50);
    std::ranges::generate(symbols, std::ref(random));
    for (std::size_t at = planted.first + planted.period; at < planted.end(); ++at)
      symbols[at] = symbols[at - planted.period];
    EXPECT_EQ(widest_repeats(symbols, Leftover::after), std::vector{planted});
  }
}

TEST(Repeats, WhateverIsFoundRepeatsAndDoesNotOverlap) {
  std::mt19937_64 random{2};
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<std::uint64_t> symbols(random() % 300);
    std::ranges::generate(symbols, [&] { return random() % 8 / 6; });
    for (const auto& found :
         {widest_repeats(symbols, Leftover::before), innermost_repeats(symbols)}) {
      std::size_t end = 0;
      for (const Repeat& repeat : found) {
        ASSERT_TRUE(end <= repeat.first && repeat.end() <= symbols.size());
        for (std::size_t at = repeat.first + repeat.period; at < repeat.end(); ++at)
          ASSERT_EQ(symbols[at], symbols[at - repeat.period]);
        end = repeat.end();
      }
    }
  }
}

TEST(Account, OfAnyRunHasNoGapAndAddsUp) {
  std::mt19937 random{3};
  for (int trial = 0; trial < 300; ++trial) {
    const Timeline run = random_run(random);
    double now_ns = 0;
    for (const Part& part : account_of(run, shape_of(run))) {
      ASSERT_EQ(part.start_ns, now_ns);
      ASSERT_GT(part.ns, 0);
      now_ns += part.ns;
    }
    ASSERT_EQ(now_ns, run.end_ns - run.process.start_ns);
  }
}

TEST(Account, HasTheWarmUpApartAndTheSlowStepsInside) {
  MadeTimeline made;
  made.think(50 * ms);
  made.step("a", 3, 10 * ms);
  const Time start_ns = made.now_ns();
  for (int step = 0; step < 1000; ++step) {
    made.think(step % 100 == 50 ? 2 * ms : 0);
    made.step("a", 3);
  }
  const auto loop_ns = static_cast<double>(made.now_ns() - start_ns);
  made.think(5 * ms);
  const Timeline run = made.done();
  const std::vector<Part> account = account_of(run, shape_of(run));
  using enum PartKind;
  ASSERT_EQ(kinds_in(account), (std::vector{start_up, warm_up, loop, exit}));
  const LoopFigures& figures = account[2].loops.front();
  EXPECT_EQ(figures.steps, 1000);
  EXPECT_NEAR(figures.mean_ns, loop_ns / 1000, 1);
  EXPECT_EQ(figures.slow_steps, 10);
  EXPECT_NEAR(figures.slow_share, 20.0 * ms / loop_ns, 0.01);
}

TEST(Account, LeavesTheFreesAfterALoopOutOfIt) {
  MadeTimeline made;
  for (int step = 0; step < 20; ++step) made.step("a", 2);
  const Time end_ns = made.now_ns();
  for (int buffer = 0; buffer < 4; ++buffer) made.free(ms);
  EXPECT_EQ(shape_of(made.done()).end_ns, end_ns);
}

TEST(Account, HasNoSlowStepWhereTheHostRunsAhead) {
  MadeTimeline made;
  made.step("a", 100, ms);
  const LoopFigures figures = figures_of(*shape_of(made.done()).main_loop());
  EXPECT_TRUE(figures.runs_ahead);
  EXPECT_EQ(figures.slow_share, 0);
  EXPECT_NEAR(figures.mean_ns, ms, 0.01 * ms);
}

TEST(Account, ShowsDrift) {
  MadeTimeline made;
  for (Time step = 0; step < 200; ++step) made.step("a", 1, ms + step * ms / 200);
  EXPECT_NEAR(figures_of(*shape_of(made.done()).main_loop()).drift, 1.95 / 1.05, 0.02);
}

TEST(Shape, TrainingAndEvaluationTakeTurnsInOnePhase) {
  MadeTimeline made;
  for (int epoch = 0; epoch < 4; ++epoch) {
    for (int step = 0; step < 100; ++step) made.step("train", 9);
    for (int step = 0; step < 30; ++step) made.step("evaluate", 3);
  }
  const RunShape shape = shape_of(made.done());
  ASSERT_EQ(shape.phases.size(), 1);
  const Phase& phase = shape.phases.front();
  ASSERT_EQ(phase.loops.size(), 2);
  EXPECT_EQ(phase.rounds, 4);
  EXPECT_EQ(shape.step_count(), 400);
  EXPECT_EQ(phase.loops.back().step_count(), 120);
}

TEST(Shape, SizesThatNeverRepeatDoNotHideTheLoop) {
  MadeTimeline made;
  for (int step = 0; step < 100; ++step) {
    made.launch("attend", 1000, 0, step + 1);
    made.step("project", 2);
  }
  EXPECT_EQ(shape_of(made.done()).step_count(), 100);
}

TEST(Shape, StepsThatNearlyMatchStayTogetherBesideAThirdKind) {
  MadeTimeline made;
  std::int64_t length = 0;
  const auto step = [&](const char* kernel, int extra) {
    ++length;
    for (int i = 0; i < 76; ++i) made.launch("layer" + std::to_string(i), 1000, 0, length);
    for (int i = 0; i < 24; ++i) made.launch(kernel + std::to_string(i), 1000);
    made.step("pad", extra);
  };
  // The prompt shares 76% of a plain token's kernels, and 73% of a padded one's.
  for (int prompt = 0; prompt < 4; ++prompt) {
    step("matrix", 0);
    for (int token = 0; token < 40; ++token) step("vector", token % 4 == 3 ? 4 : 0);
  }
  EXPECT_NEAR(figures_of(*shape_of(made.done()).main_loop()).steps, 162, 2);
}

TEST(Shape, StepsWithoutAWaitAreFound) {
  MadeTimeline made;
  for (int step = 0; step < 500; ++step) {
    for (const char* kernel : {"a", "b", "b"}) made.launch(kernel, 1000);
  }
  made.wait();
  EXPECT_EQ(shape_of(made.done()).step_count(), 500);
}

TEST(Shape, StepsWithoutAWaitLastUntilTheOneAfterALastKernel) {
  MadeTimeline made;
  for (int step = 0; step < 100; ++step) made.launch("a", ms);
  made.step("sum", 1);
  const RunShape shape = shape_of(made.done());
  EXPECT_NEAR(shape.ns() / shape.step_count(), ms, 0.01 * ms);
}

TEST(Shape, ALoopBeforeLongerWorkIsNotTheWholeRun) {
  MadeTimeline made;
  for (int step = 0; step < 500; ++step) made.step("a", 20);
  made.step("solve", 1, 70 * ms);
  EXPECT_EQ(shape_of(made.done()).main_loop(), nullptr);
}

TEST(Shape, StepsThatWereOnlyCountedAreInTheLoop) {
  MadeTimeline made;
  for (int step = 0; step < 1000; ++step) made.step("a", 4);
  Timeline run = made.done();
  const double whole_ns = shape_of(run).ns();
  // The hole begins and ends inside a step.
  make_hole(run, 1002, 4003);
  const RunShape shape = shape_of(run);
  EXPECT_NEAR(shape.step_count(), 1000, 1);
  EXPECT_EQ(shape.ns(), whole_ns);
}

TEST(Shape, WindowsThatEndAnywhereInAStepShowOneLoop) {
  MadeTimeline made;
  for (int step = 0; step < 1000; ++step) {
    for (const char* kernel : {"a", "b", "c"}) made.launch(kernel, 1000);
  }
  Timeline run = made.done();
  make_hole(run, 1501, 2500);
  make_hole(run, 500, 1000);
  const RunShape shape = shape_of(run);
  ASSERT_EQ(shape.phases.size(), 1);
  EXPECT_EQ(shape.phases.front().loops.size(), 1);
  EXPECT_NEAR(shape.step_count(), 1000, 3);
}

TEST(Shape, ALoopWithFewerKernelsTakesNoPartOfACountedStep) {
  MadeTimeline made;
  for (int step = 0; step < 50; ++step) made.step("layer", 1);
  for (int step = 0; step < 200; ++step) {
    for (int layer = 0; layer < 8; ++layer) made.launch("layer", 1000);
    made.step("head", 1);
  }
  Timeline run = made.done();
  // Ticks of a step and a half.
  for (std::ptrdiff_t end = 2000; end > 600; end -= 15) make_hole(run, end - 15, end);
  EXPECT_NEAR(shape_of(run).main_loop()->step_count(), 200, 1);
}

TEST(Shape, AnAutotunersRoundsAreNotTheLoop) {
  MadeTimeline made;
  for (int round = 0; round < 6; ++round) {
    made.think(300'000'000);
    for (int step = 0; step < 100; ++step) made.step("flush", 1, 50'000);
    for (int step = 0; step < 20; ++step) made.step("candidate" + std::to_string(round), 1, 50'000);
  }
  made.think(1'000'000'000);
  for (int step = 0; step < 50; ++step) made.step("model", 4, 3'000'000);
  EXPECT_NEAR(shape_of(made.done()).step_count(), 50, 1);
}

TEST(Lines, HoldAnyTimelineWhole) {
  std::mt19937 random{4};
  for (int trial = 0; trial < 20; ++trial) {
    const Timeline run = random_run(random);
    Timeline read{.process = timeline::parse_header(timeline::header_line(run.process))};
    timeline::add_piece(timeline::piece_line(run), read);
    EXPECT_EQ(timeline::piece_line(read), timeline::piece_line(run));
    EXPECT_EQ(shape_of(read).ns(), shape_of(run).ns());
    EXPECT_EQ(read.timings.size(), run.timings.size());
  }
}

}  // namespace
}  // namespace launchbench::steps

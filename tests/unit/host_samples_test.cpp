// What the samples of the host say about made-up programs in Python.
#include <gtest/gtest.h>

#include "advise/advice_wording.hpp"
#include "advise/analysis.hpp"
#include "made_timeline.hpp"
#include "os/cores.hpp"

namespace launchbench::advise {
namespace {

using timeline::Site;
using timeline::ThreadState;
using timeline::Timeline;

constexpr timeline::Time us = 1000;

// That line of the user's, in that file of an installed package.
Site site(const std::string& file, int line, const char* function = "call") {
  return {{"/lib/site-packages/" + file, 1, function}, {"main.py", line, "main"}};
}

Timeline in_python(const MadeTimeline& made) {
  Timeline run = made.done();
  run.process.program = "python";
  return run;
}

void launch_from(const Site& place, int kernels, MadeTimeline& made) {
  for (int kernel = 0; kernel < kernels; ++kernel) {
    made.stay_at(place, 40 * us);
    made.launch("kernel" + std::to_string(kernel), 2 * us);
    made.was_called_at(place);
  }
}

std::optional<Advice> advice_of(ChangeKind kind, const Findings& findings) {
  const auto found = std::ranges::find(findings.advice, kind, &Advice::kind);
  return found != findings.advice.end() ? std::optional{*found} : std::nullopt;
}

LineUse use_of(int line, const Findings& findings) {
  const auto found =
      std::ranges::find(findings.lines, line, [](const LineUse& each) { return each.line.line; });
  return found != findings.lines.end() ? *found : LineUse{};
}

struct Loader {
  int cores{16};
  std::uint32_t busy_percent{100};
};

// A step needs 4 ms, and waits 4 ms more for two workers, which are new in each half of the run.
Timeline behind(const Loader& loader) {
  MadeTimeline made;
  for (int step = 0; step < 200; ++step) {
    // As a loop with a gradient scaler does, it launches after its last wait.
    launch_from(site("torch/ops.py", 7), 1, made);
    made.stay_at(site("torch/utils/data/dataloader.py", 5), 5000 * us, ThreadState::awaiting);
    made.call({.kind = CallKind::record, .api = "cuEventRecord"});
    made.upload(5 * us);
    made.step("at::native::layer", 1, 2940 * us);
  }
  Timeline run = in_python(made);
  run.process.cores = loader.cores;
  const timeline::Time half_ns = (run.end_ns - run.process.start_ns) / 2;
  for (const int half : {0, 1}) {
    const timeline::Time start_ns = run.process.start_ns + half * half_ns;
    run.ticks.push_back({.start_ns = start_ns, .end_ns = start_ns + half_ns, .is_logged = true});
    for (const int pid : {10 + half, 20 + half})
      run.ticks.back().workers.push_back({pid, 100, loader.busy_percent});
  }
  return run;
}

TEST(Loader, ThatFallsBehindGetsWorkersEnoughForTheLoopsOwnPace) {
  const Timeline run = behind({});
  const Findings findings = analyse(run, Costs::published());
  EXPECT_EQ(findings.bound, Bound::input);
  const Advice advice = advice_of(ChangeKind::more_workers, findings).value_or(Advice{});
  EXPECT_EQ(findings.feeding.workers, 2);
  EXPECT_EQ(advice.workers, 6);
  EXPECT_NEAR(advice.gain, 2, 0.1);
}

TEST(Loader, GainsOnlyAsFarAsItHasCores) {
  const Timeline run = behind({.cores = 5});
  const Findings findings = analyse(run, Costs::published());
  const Advice advice = advice_of(ChangeKind::more_workers, findings).value_or(Advice{});
  EXPECT_EQ(advice.workers, 3);
  EXPECT_NEAR(advice.gain, 1.5, 0.02);
}

TEST(Loader, GetsNoWorkersWithoutCoresOrWhereItsOwnIdle) {
  for (const Loader loader : {Loader{.cores = 4}, {.cores = 0}, {.busy_percent = 30}}) {
    const Timeline run = behind(loader);
    EXPECT_FALSE(advice_of(ChangeKind::more_workers, analyse(run, Costs::published())));
  }
}

TEST(Loader, HasOnlyItsRanksShareOfTheCoresThatAQuotaAllows) {
  EXPECT_EQ(share_of_cores(64, "max 100000", 1), 64);
  EXPECT_EQ(share_of_cores(64, "", 8), 8);
  EXPECT_EQ(share_of_cores(64, "850000 100000", 2), 4);
  EXPECT_EQ(share_of_cores(4, "850000 100000", 0), 4);
}

// Line 3 launches for about 130 µs, and then the thread stands waiting.
Timeline waiting_in_each_step(const std::string& kernel, const Site& wait, timeline::Time ns) {
  // A jitted function launches with no frame of its package.
  const Site launch{{"main.py", 3, "main"}};
  MadeTimeline made;
  for (int step = 0; step < 200; ++step) {
    for (const char* end : {".1", ".2", ".3"}) {
      made.stay_at(launch, 40 * us);
      made.launch(kernel + end, 2 * us);
      made.was_called_at(launch);
    }
    made.call({.kind = CallKind::record, .api = "cuLaunchHostFunc"});
    made.stay_at(wait, ns, ThreadState::awaiting);
  }
  return in_python(made);
}

const Site bare_wait{{"main.py", 4, "main"}};

TEST(Jax, WaitsInTheLineWhereItsThreadStands) {
  for (const Site& wait : {site("jax/_src/array.py", 4, "_value"),
                           site("jax/_src/api.py", 4, "try_to_block"), bare_wait}) {
    const Timeline run = waiting_in_each_step("loop_fusion", wait, 200 * us);
    const Findings findings = analyse(run, Costs::published());
    EXPECT_NEAR(use_of(4, findings).waiting_ns, 200 * us, 5 * us);
    EXPECT_EQ(use_of(3, findings).waiting_ns, 0);
    const Advice advice = advice_of(ChangeKind::fetches, findings).value_or(Advice{});
    EXPECT_NEAR(advice.gain, 336.0 / 136, 0.1);
    ASSERT_EQ(advice.places.size(), 1);
    EXPECT_EQ(advice.places[0].site.back().line, 4);
  }
}

TEST(Jax, KeepsTheDispatchOfALineThatAlsoWaits) {
  const Timeline run =
      waiting_in_each_step("loop_fusion", site("jax/_src/array.py", 3, "_value"), 200 * us);
  const Findings findings = analyse(run, Costs::published());
  EXPECT_NEAR(advice_of(ChangeKind::fetches, findings).value_or(Advice{}).gain, 336.0 / 136, 0.1);
}

TEST(Jax, IsPromisedNothingForAWaitThatIsNotItsOwn) {
  const Site compiling = site("jax/_src/compiler.py", 4);
  for (const Timeline& run : {waiting_in_each_step("loop_fusion", compiling, 200 * us),
                              waiting_in_each_step("loop_fusion", bare_wait, 1500 * us),
                              waiting_in_each_step("loop_fusion", site("zmq/a.py", 4), 200 * us),
                              waiting_in_each_step("at::native::add", bare_wait, 200 * us)}) {
    const Findings findings = analyse(run, Costs::published());
    EXPECT_EQ(use_of(4, findings).waiting_ns, 0);
    EXPECT_FALSE(advice_of(ChangeKind::fetches, findings));
  }
}

// Line 3 runs a model for 880 µs. Before that, this line spends 440 µs in generate()'s own code.
Timeline generating_at(int line) {
  MadeTimeline made;
  for (int step = 0; step < 200; ++step) {
    launch_from(site("transformers/generation/utils.py", line), 10, made);
    launch_from(site("torch/ops.py", 3), 20, made);
    made.wait();
  }
  return in_python(made);
}

TEST(Generate, KeepsItsOwnWorkWithAStaticCache) {
  const Timeline run = generating_at(3);
  const Findings findings = analyse(run, Costs::published());
  const Advice& advice = findings.advice.at(0);
  EXPECT_EQ(worded(advice, findings).use, "generate(cache_implementation=\"static\")");
  // The kernels add 60 µs.
  EXPECT_NEAR(advice.step_ns, 510 * us, 30 * us);
}

TEST(Generate, HasNoSayWhereAnotherLineMakesMostCalls) {
  const Timeline run = generating_at(4);
  EXPECT_EQ(analyse(run, Costs::published()).advice.at(0).kind, ChangeKind::graph);
}

TEST(Pause, InALineThatLaunchesIsThatLinesTime) {
  MadeTimeline made;
  for (int step = 0; step < 200; ++step) {
    launch_from(site("torch/ops.py", 3), 2, made);
    if (step % 10 == 5) made.stay_at(site("torch/ops.py", 4), 10'000 * us);
    launch_from(site("torch/ops.py", 4), 1, made);
    made.wait();
  }
  const Timeline run = in_python(made);
  EXPECT_NEAR(use_of(4, analyse(run, Costs::published())).host_ns, 1044 * us, 20 * us);
}

TEST(SlowStep, HasItsCauseAndLineThoughMostStacksAreTorn) {
  const Site whole = site("torch/_dynamo/convert_frame.py", 3);
  MadeTimeline made;
  for (int step = 0; step < 200; ++step) {
    if (step == 100) {
      made.stay_at(whole, 2000 * us);
      made.stay_at({whole.front()}, 3000 * us);
      made.stay_at({}, 6000 * us);
    }
    launch_from(site("torch/ops.py", 3), 3, made);
    made.wait();
  }
  const Timeline run = in_python(made);
  const std::vector<SlowSteps> causes = analyse(run, Costs::published()).slow_causes;
  ASSERT_EQ(causes.size(), 1);
  EXPECT_EQ(causes[0].cause, SlowCause::compilation);
  EXPECT_EQ(causes[0].line.line, 3);
}

}  // namespace
}  // namespace launchbench::advise

#include "run/journaled_run.hpp"

#include <gtest/gtest.h>

#include "fake_executor.hpp"
#include "os/files.hpp"

namespace launchbench {
namespace {

// Every sample of every process reads `ns`.
Interval interval_of_a_steady_case(Timer timer, double ns) {
  FakeExecutor executor{
      [&](const Case&) { return Record{.timer = timer, .samples_ns = {ns, ns, ns}}; }};
  const TemporaryFolder folder;
  const Plan plan{.cases = {{.name = "steady", .point = {.timer = timer}}}};
  const FinishedRun run = run_with_journal(executor, plan, {.folder = folder.path()});
  return run.results.rows.at(0).interval.value_or(Interval{});
}

TEST(JournaledRun, IntervalsOverlapWhereTheGpusClockIsOneStepApart) {
  constexpr double cycles = 1e6;
  for (const Timer timer : {Timer::kernel, Timer::event, Timer::graph}) {
    for (const double ghz : {1.5, 1.98}) {
      const Interval slower = interval_of_a_steady_case(timer, cycles / ghz);
      const Interval faster = interval_of_a_steady_case(timer, cycles / (ghz + 0.015));
      const Interval much_faster = interval_of_a_steady_case(timer, cycles / (ghz + 0.03));
      EXPECT_LE(slower.low, faster.high);
      EXPECT_GT(slower.low, much_faster.high);
    }
  }
}

TEST(JournaledRun, AHostTimersIntervalIgnoresTheGpusClock) {
  const Interval interval = interval_of_a_steady_case(Timer::host, 1000);
  EXPECT_NEAR(interval.low, 1000, 1e-6);
  EXPECT_NEAR(interval.high, 1000, 1e-6);
}

}  // namespace
}  // namespace launchbench

// The parts of timing and checking that are pure arithmetic.
#include <limits>

#include "core/summary.hpp"
#include "cuda/device_query.hpp"
#include "cupti/record_store.hpp"
#include "launchbench/buffer.hpp"
#include "launchbench/hybrid_wait.hpp"
#include "run/selfcheck.hpp"
#include "support.hpp"
#include "timing/kernel_list.hpp"
#include "trace/nsight.hpp"

namespace launchbench {
namespace {

using namespace std::chrono_literals;

std::vector<cupti::CallTime> times_between(const cupti::Batch& batch,
                                           const std::vector<std::uint32_t>& marks) {
  std::vector<cupti::CallTime> times;
  for (const auto& spans : cupti::spans_between(batch, marks))
    times.push_back(cupti::time_of(spans));
  return times;
}

TEST(KernelTime, CountsOverlapOnceAndGapsNever) {
  EXPECT_EQ(cupti::busy_ns({{100, 200}, {500, 600}}), 200);
  EXPECT_EQ(cupti::busy_ns({{150, 300}, {100, 200}, {160, 170}}), 200);
}

TEST(KernelTime, LostRecordsAreAnErrorAndNeverAZero) {
  const std::vector<std::uint32_t> marks{10, 13, 20, 23};
  const cupti::Span flush{0, 900, 15};
  EXPECT_TRUE(holds(times_between({.spans = {{0, 5, 11}, flush, {0, 7, 21}, {8, 9, 22}}}, marks),
                    {{5, 5, 1}, {8, 9, 2}}));
  EXPECT_THROW(times_between({.spans = {{0, 5, 11}, flush}}, marks), cupti::NoWork);
  EXPECT_THROW(times_between({.spans = {{0, 5, 11}, {0, 7, 21}}, .dropped = 1}, marks),
               std::runtime_error);
}

TEST(RecordStore, CountsAPeerCopyAndHoldsOnlyWhatWasAskedForUpToALimit) {
  CUpti_ActivityMemcpyPtoP4 copy{};
  copy.kind = CUPTI_ACTIVITY_KIND_MEMCPY2;
  copy.start = 100;
  copy.end = 350;
  copy.correlationId = 7;
  const auto& record = reinterpret_cast<const CUpti_Activity&>(copy);
  EXPECT_EQ(std::ranges::count(cupti::gpu_work_kinds, copy.kind), 1);

  cupti::RecordStore store;
  store.add(record);
  EXPECT_TRUE(store.batch.spans.empty());
  store.keeps_spans = true;
  store.add(record);
  EXPECT_TRUE(holds(times_between(store.batch, {6, 8}), {{250, 250, 1}}));
  for (std::size_t i = 0; i < cupti::RecordStore::max_records; ++i) store.add(record);
  EXPECT_EQ(store.batch.spans.size(), cupti::RecordStore::max_records);
  EXPECT_EQ(store.batch.dropped, 1);
}

// Each call is a list of kernels, each of which runs for as many nanoseconds as it has blocks.
Measurement listed(const std::vector<std::vector<std::pair<const char*, int>>>& calls) {
  cupti::RecordStore store{.keeps_spans = true, .keeps_origins = true};
  std::vector<std::uint32_t> marks;
  CUpti_ActivityKernel9 kernel{};
  kernel.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  kernel.gridY = kernel.gridZ = kernel.blockX = kernel.blockY = kernel.blockZ = 1;
  for (const auto& call : calls) {
    marks.push_back(++kernel.correlationId);
    ++kernel.streamId;
    for (const auto& [symbol, blocks] : call) {
      ++kernel.correlationId;
      kernel.name = symbol;
      kernel.gridX = blocks;
      kernel.start = kernel.end + 1;
      kernel.end = kernel.start + static_cast<std::uint64_t>(blocks);
      store.add(reinterpret_cast<const CUpti_Activity&>(kernel));
    }
    marks.push_back(++kernel.correlationId);
  }
  KernelList list;
  for (const auto& spans : cupti::spans_between(store.batch, marks))
    list.add_call(spans, store.batch.origins);
  Measurement measurement;
  list.annotate(measurement);
  return measurement;
}

TEST(KernelList, NamesEachKernelOnAnyStreamLongestFirst) {
  const Measurement measurement =
      listed({{{"a", 5}, {"_Z1bv", 4}, {"_Z1bv", 3}}, {{"_Z1bv", 3}, {"a", 5}, {"_Z1bv", 4}}});
  ASSERT_EQ(measurement.kernels.size(), 2);
  const KernelTime& longest = measurement.kernels.front();
  EXPECT_EQ(std::tie(longest.name, longest.launches, longest.median_ns), std::tuple("b()", 2, 7));
  EXPECT_TRUE(holds(longest.streams, {1, 2}));
  EXPECT_TRUE(measurement.warnings.empty());
}

TEST(KernelList, SeesAnotherKernelSizeOrCount) {
  for (const auto& odd : std::vector<std::vector<std::pair<const char*, int>>>{
           {{"b", 5}}, {{"a", 6}}, {{"a", 5}, {"a", 5}}})
    EXPECT_TRUE(holds(listed({{{"a", 5}}, odd, {{"a", 5}}}).warnings, {Warning::work_varies}));
}

TEST(Selfcheck, PassesAFloorAndCatchesAWrongScale) {
  const auto readings = [](double scale, Timer used) {
    std::map<double, Record> records;
    for (const double length : {0.0, 1e4, 1e5}) {
      const double reading = 800 + length * scale;
      records[length] = {
          .timer = used, .samples_ns = {reading, reading, reading + 32}, .resolution_ns = 32};
    }
    return records;
  };
  const TimerCheck right = judge_timer(Timer::kernel, readings(1, Timer::kernel));
  EXPECT_EQ(right.problem, "");
  EXPECT_EQ(right.floor_ns, 800);
  EXPECT_EQ(right.resolution_ns, 32);
  EXPECT_TRUE(mentions(judge_timer(Timer::kernel, readings(1.01, Timer::kernel)).problem,
                       "off by 1.00 µs"));
  EXPECT_TRUE(
      mentions(judge_timer(Timer::kernel, readings(1, Timer::graph)).problem, "graph stood in"));
}

TEST(Selfcheck, AllowsForTheTickThatWasMeasured) {
  const auto problem_with = [](double tick_ns) {
    std::map<double, Record> records;
    for (const auto& [length, reading] : {std::pair{0.0, 1024.0}, {1e3, 1024.0}, {1e4, 11264.0}}) {
      records[length] = {.timer = Timer::kernel, .samples_ns = {reading}, .resolution_ns = tick_ns};
    }
    return judge_timer(Timer::kernel, records).problem;
  };
  EXPECT_EQ(problem_with(1024), "");
  EXPECT_TRUE(mentions(problem_with(32), "off by"));
}

TEST(Device, ACoarseTickWidensIntervalsAndRulesOutShortSpins) {
  const Record record{.samples_ns = {2048, 2048, 2048}, .resolution_ns = 1024};
  const Summary row = summarise({}, {record, record});
  EXPECT_EQ(row.interval.value_or(Interval{}).high, 3072);
  EXPECT_EQ(row.metrics.at("resolution_ns"), 1024);
  EXPECT_TRUE(Device{.tick_ns = 32}.can_spin_for(1000));
  EXPECT_FALSE(Device{.tick_ns = 1024}.can_spin_for(1000));
  EXPECT_TRUE(Device{.tick_ns = 1024}.can_spin_for(10'000));
}

TEST(Device, AnUnknownPeakGivesNoPercentage) {
  EXPECT_NEAR(peak_gb_s(2'619'000, 5120, false), 3352.3, 0.1);
  const Record record{
      .samples_ns = {10}, .bytes = 80, .peak_gb_s = peak_gb_s(1'300'000, 256, true)};
  const Summary row = summarise({}, {record});
  EXPECT_EQ(row.metrics.at("bandwidth_gb_s"), 8);
  EXPECT_FALSE(row.metrics.contains("percent_of_peak"));
}

TEST(Nsight, ReadsSingleKernelsByMedianAndOthersByTotal) {
  const auto times = parse_kernel_summary(
      "NVTX Range,NVTX Inst,Kern Inst,Total Time (ns),Med (ns),Kernel Name\n"
      "launchbench:launch a/b/n:1,10,10,9000,864.0,\"k(int, int)\"\n"
      "launchbench:measure,1,10,9000,864.0,k\n"
      "launchbench:launch two,10,10,1000,90,first\n"
      "launchbench:launch two,10,10,3000,290,second\n");
  ASSERT_EQ(times.size(), 2);
  EXPECT_EQ(times.at("a/b/n:1").ns, 864);
  EXPECT_EQ(times.at("two").ns, 400);
  EXPECT_EQ(times.at("two").kernels, 2);
}

TEST(Device, MissingCodeNamesBothCapabilitiesAndTheRemedy) {
  const std::string message = no_code_message({.name = "T4", .capability = 75}, "9.0");
  EXPECT_TRUE(mentions(message, "compute capability 7.5"));
  EXPECT_TRUE(mentions(message, "built for 9.0"));
  EXPECT_TRUE(mentions(message, "-DCMAKE_CUDA_ARCHITECTURES=75"));
}

TEST(Matches, NamesTheFirstBadElementAndNeverPassesNaN) {
  const std::vector<float> values{1, 1.001F, std::numeric_limits<float>::quiet_NaN()};
  const auto one = [](std::size_t) { return 1; };
  EXPECT_TRUE(mentions(matches(values.data(), 2, one).problem, "element 1"));
  EXPECT_TRUE(matches(values.data(), 2, one, 1e-3).ok());
  EXPECT_TRUE(mentions(matches(values.data(), 3, one, 1e9).problem, "element 2"));
  const long large = (1L << 60) + 1;
  EXPECT_FALSE(matches(&large, 1, [](std::size_t) { return 1L << 60; }, 1e-3).ok());
}

TEST(HybridWait, SleepsOnlyThroughLongWaitsAndRecoversFromShorterOnes) {
  HybridWait wait;
  EXPECT_EQ(wait.planned_sleep(), 0ns);
  wait.observe(0ns, 10ms);
  EXPECT_GT(wait.planned_sleep(), 9ms);
  EXPECT_LT(wait.planned_sleep(), 9900us);
  for (int i = 0; i < 8; ++i) wait.observe(wait.planned_sleep(), 1us);
  EXPECT_EQ(wait.planned_sleep(), 0ns);
  EXPECT_EQ(wait([] { return 7; }), 7);
}

}  // namespace
}  // namespace launchbench

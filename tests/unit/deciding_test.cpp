// From a sweep to its verdict, and `selfcheck`, against an executor that makes up its answers.
#include <map>

#include "core/text.hpp"
#include "fake_executor.hpp"
#include "inject/swap/format.hpp"
#include "run/selfcheck.hpp"
#include "support.hpp"
#include "tune/compile/cubin.hpp"
#include "tune/job/encoding.hpp"
#include "tune/job/stored_capture.hpp"
#include "tune/tuning.hpp"

namespace launchbench::tune {
namespace {

// What the kernel does with one block size.
struct Behaviour {
  double ns{10'000};
  char output{'a'};
  char wide_output{'a'};
  bool crashes{false};
  bool crashes_on_wide_data{false};
};

class Deciding : public testing::Test {
 protected:
  void tune(const std::string& blocks) {
    job.common.block = blocks;
    FakeExecutor executor{[&](const Case& subject) { return answer(subject); }};
    const TemporaryFolder folder;
    Preparation prepared = prepare(job, {}, executor);
    rows = run_job(prepared, {}, executor, {.folder = folder.path()}).run.results.rows;
    verdict = join(words_in(read_file(folder.path() / "verdict.txt", 1U << 20U)), " ");
    if (!job.capture.empty())
      swap = Json::parse(read_file(folder.path() / swap_format::swap_file, 1U << 20U));
  }

  [[nodiscard]] std::string outcomes() const {
    std::vector<std::string> each;
    for (const Summary& row : rows)
      each.emplace_back(row.verified ? "verified" : to_string(row.outcome));
    return join(each, " ");
  }

  Job job{.common = {.file = SAMPLE_CUBIN,
                     .kernel = "first",
                     .arguments = "in[1000], out[1000]",
                     .grid = "1"}};
  std::map<std::int64_t, Behaviour> by_block;
  Examination examination{.weak = {false}, .fingerprint = "1~0"};
  Record back_to_back{.samples_ns = {11'000}};
  std::function<Record(const Request&)> replay;
  std::map<CacheState, double> by_events;
  std::set<CacheState> states_launched;
  std::set<std::int64_t> blocks_launched;
  std::vector<Summary> rows;
  std::string verdict;
  swap_format::Swap swap;

 private:
  Behaviour behaviour_of(const Launch& launch) {
    return contains(launch.symbol, "trusted") ? Behaviour{} : by_block[launch.shape.block[0]];
  }

  Record answer(const Case& subject) {
    const auto request = decode<Request>(subject.payload);
    const Timer timer = subject.point.timer;
    if (request.task == Request::Task::start) return {};
    if (request.task == Request::Task::probe || request.task == Request::Task::prove)
      return replay(request);
    if (timer == Timer::event) return {.timer = timer, .samples_ns = {by_events.at(request.cache)}};
    states_launched.insert(request.cache);
    blocks_launched.insert(request.launch.shape.block[0]);
    const Behaviour own = behaviour_of(request.launch);
    const bool wide =
        request.task == Request::Task::examine_wide || request.reference.uses_wide_data;
    if (own.crashes || (wide && own.crashes_on_wide_data))
      return unmeasured(Outcome::crashed, timer, "planted");
    const Behaviour right =
        request.reference.has_launch() ? behaviour_of(request.reference.launch) : own;
    const bool matches =
        own.output == right.output && (!wide || own.wide_output == right.wide_output);
    switch (request.task) {
      case Request::Task::examine:
      case Request::Task::examine_wide: return {.samples_ns = {1}, .answer = encode(examination)};
      case Request::Task::compare: return {.samples_ns = {1}, .answer = encode(Agreement{matches})};
      case Request::Task::stream: return back_to_back;
      case Request::Task::graph: return {.samples_ns = {own.ns}};
      default: break;
    }
    if (!matches) return unmeasured(Outcome::failed, timer, "wrong result");
    return {.timer = timer,
            .samples_ns = {own.ns, own.ns},
            .resolution_ns = 32,
            .verified = request.reference.kind != Reference::Kind::none,
            .metrics = {{"suggested_threads", 256}},
            .bytes = request.bytes_moved};
  }
};

// The program's own launch has a block of 1.
class DecidingOnACapture : public Deciding {
 protected:
  DecidingOnACapture() {
    job = {.common = {.grid = "captured.grid.x"}, .capture = TEST_DATA "/capture1"};
    replay = [&](const Request& request) { return replayed(request); };
  }

  Record replayed(const Request& request) {
    found.buffers = request.launch.buffers;
    if (!found.expected_files.empty()) found.buffers.front().role = Buffer::Role::out;
    return {.samples_ns = {1}, .answer = encode(found)};
  }

  std::string failure_of(const std::string& blocks) {
    try {
      tune(blocks);
    } catch (const std::runtime_error& error) {
      return error.what();
    }
    return "none";
  }

  // The same capture, but with these times in the program.
  void give_times(double own_ns, double usual_ns) {
    fs::copy(TEST_DATA "/capture1", copy.path(),
             fs::copy_options::overwrite_existing | fs::copy_options::recursive);
    capture_format::Capture capture = read_manifest(copy.path());
    capture.own_ns = own_ns;
    capture.usual_ns = usual_ns;
    write_file(copy.path() / capture_format::manifest_file, capture_format::manifest_of(capture));
    job.capture = copy.path();
    by_events = {
        {CacheState::warm, 89'000}, {CacheState::written, 96'000}, {CacheState::cold, 130'000}};
    states_launched.clear();
  }

  TemporaryFolder copy;
  Replayed found{.expected_files = {TEST_DATA "/capture1/after.bin"}};
};

TEST_F(DecidingOnACapture, TheProgramsLaunchIsTheBaseline) {
  by_block = {{1, {.ns = 14'000}}, {4, {.ns = 20'000}}};
  tune("2,4");
  EXPECT_TRUE(mentions(verdict, "1.40 as fast as what your program launches and saves 4.00"));
  EXPECT_TRUE(mentions(verdict, "the program s own output"));
  by_block = {{1, {.ns = 9'000}}};
  tune("2,4");
  EXPECT_TRUE(mentions(verdict, "Nothing here is faster than what your program launches"));
}

TEST_F(DecidingOnACapture, OnlyVerifiedRowsAreLeftForATrial) {
  by_block = {{1, {.ns = 14'000}}, {4, {.ns = 20'000}}, {8, {.ns = 1000, .crashes = true}}};
  tune("2,4,8");
  ASSERT_EQ(swap.replacements.size(), 2);
  EXPECT_EQ(swap.replacements[0].edit, "change the block from 1 to 2");
  EXPECT_EQ(swap.ns, 14'000);
  ASSERT_EQ(swap.outputs.size(), 1);
  EXPECT_EQ(swap.outputs[0].parameter, 1);
  found.weak_outputs = 1;
  tune("2");
  EXPECT_TRUE(swap.replacements.empty());
}

TEST_F(DecidingOnACapture, ACacheStateThatWasNotChosenIsNamed) {
  tune("2,4");
  EXPECT_TRUE(mentions(verdict, "as the launch itself leaves it"));
  job.common.axes = {"cache=written"};
  tune("2,4");
  EXPECT_FALSE(mentions(verdict, "as the launch itself leaves it"));
}

TEST_F(DecidingOnACapture, TheTimeInTheProgramChoosesTheStateOfTheCache) {
  for (const auto& [usual_ns, state] : {std::pair{98'000.0, CacheState::written},
                                        {92'700, CacheState::warm},
                                        {140'000, CacheState::cold}}) {
    give_times(125'000, usual_ns);
    tune("2");
    EXPECT_TRUE(holds(states_launched, {state}));
    EXPECT_TRUE(mentions(verdict, "These times are for cache " + std::string{to_string(state)}));
  }
  give_times(125'000, 98'000);
  job.common.axes = {"cache=cold"};
  tune("2");
  EXPECT_TRUE(holds(states_launched, {CacheState::cold}));
}

TEST_F(DecidingOnACapture, LaunchesThatOnlyLookAlikeChooseNothing) {
  give_times(125'000, 400'000);
  tune("2");
  EXPECT_TRUE(holds(states_launched, {CacheState::warm}));
  EXPECT_TRUE(mentions(verdict, "as the launch itself leaves it"));
}

TEST_F(DecidingOnACapture, AReplayWithAnotherTimeThanTheProgramsIsDistrusted) {
  for (const double ns : {180'000.0, 70'000.0}) {
    give_times(ns, ns);
    EXPECT_TRUE(mentions(failure_of("2"), "in the program, and its replay takes 89.00"));
    EXPECT_TRUE(states_launched.empty());
  }
  job.common.axes = {"cache=warm"};
  tune("2");
  EXPECT_TRUE(mentions(verdict, "Doubt these times"));
}

TEST_F(DecidingOnACapture, WithNoOutputOrAWeakOneNothingIsVerified) {
  found.weak_outputs = 1;
  tune("2");
  EXPECT_EQ(outcomes(), "measured measured");
  EXPECT_TRUE(mentions(verdict, "an empty kernel would pass"));
  found = {};
  tune("2");
  EXPECT_EQ(outcomes(), "measured measured");
  EXPECT_TRUE(mentions(verdict, "no output of the captured launch could be found"));
}

TEST_F(DecidingOnACapture, AReplayThatDiffersOrFaultsIsNeverTimed) {
  found.problem = "planted";
  EXPECT_EQ(failure_of("2"), "the replay does not give the program's output: planted");
  replay = [](const Request&) { return unmeasured(Outcome::crashed, Timer::host, "a fault"); };
  EXPECT_TRUE(mentions(failure_of("2"), "does not replay (a fault)"));
  EXPECT_TRUE(blocks_launched.empty());
}

TEST_F(DecidingOnACapture, AFaultOnDisturbedMemoryLeavesThePlainReplay) {
  replay = [&](const Request& request) {
    return request.task == Request::Task::probe
               ? unmeasured(Outcome::crashed, Timer::host, "a fault")
               : replayed(request);
  };
  tune("2");
  EXPECT_EQ(outcomes(), "verified verified");
  EXPECT_TRUE(rows.back().warnings.contains(Warning::weak_check));
}

TEST_F(Deciding, TheFastestLosesIfItIsWrongEvenOnlyOnWideData) {
  by_block = {
      {1, {.ns = 100, .output = 'b'}}, {2, {.ns = 200, .wide_output = 'b'}}, {4, {.ns = 5000}}};
  tune("1,2,3,4");
  EXPECT_EQ(outcomes(), "failed failed verified verified");
  EXPECT_TRUE(mentions(verdict, "Best block 4 grid 1 at 5.00"));
  EXPECT_TRUE(mentions(verdict, "2 of 4 agree on two sets of data. An error that they share"));
  EXPECT_EQ(rows[2].labels.at("check"), "agreement");
  EXPECT_EQ(rows[2].labels.at("output_fingerprint"), "1~0 1~0");
}

TEST_F(Deciding, ACrashCostsOneRowAndADeadHeatHasNoWinner) {
  by_block = {{1, {.crashes = true}}, {4, {.output = 'b'}}};
  tune("1,2,3");
  EXPECT_EQ(outcomes(), "crashed verified verified");
  tune("1,2,4");
  EXPECT_EQ(outcomes(), "crashed failed failed");
  EXPECT_TRUE(mentions(verdict, "No verdict"));
}

TEST_F(Deciding, AReferenceOutvotesAMajority) {
  job.reference = "trusted";
  by_block = {{1, {.output = 'b'}}, {2, {.output = 'b'}}};
  tune("1,2,3");
  EXPECT_EQ(outcomes(), "failed failed verified");
  EXPECT_EQ(rows[2].labels.at("check"), "reference");
}

TEST_F(Deciding, OneVariantsManyConfigurationsDoNotOutvoteAnother) {
  VariantOptions many = job.common;
  many.name = "many";
  many.block = "1,2,3";
  VariantOptions lone = job.common;
  lone.name = "lone";
  lone.block = "4";
  job.variants = {many, lone};
  by_block = {{4, {.output = 'b'}}};
  tune("");
  EXPECT_EQ(outcomes(), "failed failed failed failed");
  EXPECT_TRUE(mentions(rows[0].note, "give --expect or --reference"));
}

TEST_F(Deciding, EachFormulaOfASizeIsAProblemOfItsOwn) {
  job.common.axes = {"n=sm_count*2,sm_count*8", "half=n/2"};
  job.common.arguments = "in[n], out[half]";
  tune("1,2");
  EXPECT_TRUE(mentions(verdict, "n 200 half 100"));
  EXPECT_TRUE(mentions(verdict, "n 800 half 400"));
}

TEST_F(Deciding, AKernelThatCannotTakeWideDataIsCheckedWithoutThemAndSaysSo) {
  by_block = {{1, {.crashes_on_wide_data = true}}, {2, {.crashes_on_wide_data = true}}};
  tune("1,2");
  EXPECT_EQ(outcomes(), "verified verified");
  EXPECT_TRUE(rows[0].warnings.contains(Warning::one_data_set));
  tune("1,3,4");
  EXPECT_EQ(outcomes(), "crashed verified verified");
}

TEST_F(Deciding, NeitherALoneConfigurationNorAWeakCheckVerifies) {
  tune("1");
  EXPECT_EQ(outcomes(), "measured");
  EXPECT_EQ(rows[0].labels.at("check"), "none");
  examination.weak = {true};
  tune("1,2");
  EXPECT_EQ(outcomes(), "measured measured");
  EXPECT_TRUE(rows[0].warnings.contains(Warning::weak_check));
}

TEST_F(Deciding, TheSuggestedBlockIsNeverLargerThanAskedForAndItsFailureSpoilsNothing) {
  by_block = {{64, {.ns = 5000}}, {256, {.crashes = true}}};
  tune("64,128");
  EXPECT_TRUE(holds(blocks_launched, {64, 128}));
  EXPECT_TRUE(mentions(verdict, "not tried the nearest swept block 128"));
  tune("64,300");
  EXPECT_TRUE(blocks_launched.contains(256));
  EXPECT_EQ(outcomes(), "verified verified");
  EXPECT_TRUE(mentions(verdict, "does not take the nearest swept block 300 grid 1 takes 10.00"));
}

TEST_F(Deciding, ASharedGpuIsNeverLaunchBound) {
  back_to_back.samples_ns = {20'000};
  tune("1,2");
  EXPECT_TRUE(mentions(verdict, "Launch bound back to back"));
  back_to_back.warnings = {Warning::gpu_shared};
  tune("1,2");
  EXPECT_TRUE(mentions(verdict, "shared the GPU so the cost of launching cannot be told"));
  back_to_back = {.samples_ns = {2e6}};
  tune("1,2");
  EXPECT_TRUE(mentions(verdict, "cannot be told as if another process"));
}

TEST_F(Deciding, ARateBeyondL2OrMemoryIsWithdrawn) {
  const auto has_rate = [&](const char* arguments, double ns) {
    job.common.arguments = arguments;
    by_block[1].ns = ns;
    tune("1");
    EXPECT_NE(rows[0].metrics.contains("bandwidth_gb_s"),
              rows[0].warnings.contains(Warning::impossible_rate));
    return rows[0].metrics.contains("bandwidth_gb_s");
  };
  EXPECT_TRUE(has_rate("in[5M], out[5M]", 10'000));
  EXPECT_FALSE(has_rate("in[5M], out[5M]", 5'000));
  EXPECT_TRUE(has_rate("in[9M], out[1]", 10'000));
  job.common.axes = {"cache=cold"};
  EXPECT_FALSE(has_rate("in[9M], out[1]", 10'000));
  EXPECT_TRUE(has_rate("in[50M], out[50M]", 200'000));
  EXPECT_FALSE(has_rate("in[50M], out[50M]", 100'000));
}

TEST(CheckTimers, BlamesOnlyTheTimerThatIsWrong) {
  FakeExecutor executor{[](const Case& subject) {
    const double scale = subject.point.timer == Timer::event ? 1100 : 1000;
    const double reading = 800 + scale * static_cast<double>(subject.point.number("us"));
    return Record{
        .timer = subject.point.timer, .samples_ns = {reading}, .warnings = {Warning::throttled}};
  }};
  const Selfcheck result = check_timers(executor, 0);
  EXPECT_FALSE(result.passed());
  for (const auto& [timer, check] : result.timers)
    EXPECT_EQ(check.problem.empty(), timer != Timer::event);
  EXPECT_TRUE(holds(result.warnings, {Warning::throttled}));
  EXPECT_TRUE(mentions(refusal_of([&] { return check_timers(executor, 3); }), "0 (Fake)"));
}

TEST(Cubin, NamesItsWritableVariablesAndSurvivesDamage) {
  const std::string image = read_file(SAMPLE_CUBIN, 1U << 20U);
  EXPECT_EQ(read_cubin(image).writable_variables, std::vector<std::string>{"launches"});
  fuzz(image, "", 20'000, read_cubin);
}

}  // namespace
}  // namespace launchbench::tune

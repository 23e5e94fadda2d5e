// Which rows a verdict explains, against an executor that makes up its times.
#include "made_up_sweep.hpp"

namespace launchbench::tune {
namespace {

class Explaining : public MadeUpSweep {
 protected:
  Explaining() {
    job.common.name = "mine";
    job.common.block = "32,64,128";
    VariantOptions other = job.common;
    other.name = "other";
    other.kernel = "second";
    other.block = "16";
    other.grid = "1000";
    job.variants = {job.common, other};
    counters = {.samples_ns = {1}};
  }

  [[nodiscard]] Json problem_in_results() const {
    return Json::parse(file("results.json"))["tuning"]["problems"][0];
  }
};

TEST_F(Explaining, TheUserCanNameEitherRow) {
  job.explain = "mine,block=128";
  tune();
  EXPECT_TRUE(mentions(verdict, "Why mine takes 8.00 as long mine has only 1 block"));
  EXPECT_TRUE(mentions(problem_in_results()["ncu_command"], "--only variant=mine,block=128"));
  EXPECT_EQ(problem_in_results()["counters"].size(), 2);

  job.against = "block=64";
  tune();
  EXPECT_TRUE(mentions(verdict, "Why block 128 takes 2.00 as long as block 64"));
  std::swap(job.explain, job.against);
  tune();
  EXPECT_TRUE(mentions(verdict, "Why block 128 takes 2.00 as long as block 64"));
  EXPECT_TRUE(mentions(verdict, "To see mine block 64 in Nsight Compute"));
}

TEST_F(Explaining, ANameThatIsNotSweptIsRefusedAndOneWithNoTimeIsSaidSo) {
  job.explain = "mine,block=16";
  const auto refusal = refusal_of([&] {
    tune();
    return 0;
  });
  EXPECT_EQ(refusal, "--explain: nothing is swept with block=16");
  EXPECT_TRUE(screened.empty());

  job.explain = "other";
  time_of = [](const Request& request) { return request.launch.shape.block[0] == 16 ? -1 : 9000; };
  tune();
  EXPECT_TRUE(mentions(verdict, "names no row that has a time"));
}

// It runs nvcc, and so holds all that needs an entry.
TEST_F(Explaining, WhenALibraryWinsTheUsersBestIsExplainedAndWritten) {
  const TemporaryFolder sources;
  write_file(sources.path() / "library.cu", R"(
      __global__ void __launch_bounds__(1024, 2) crowded(const float* x, float* y) {
        float kept[64];
        for (int i = 0; i < 64; ++i) kept[i] = __ldcv(x + i);
        for (int i = 0; i < 64; ++i) __stcg(y + i, kept[63 - i]);
      }
      __global__ void never_launched() {}
      void library(const float* x, float* y) { crowded<<<1, 1>>>(x, y); })");
  job.common.arguments = "in[n], out[n]";
  job.common.axes = {"n=100,400"};
  job.variants = {job.common,
                  {.name = "library",
                   .file = sources.path() / "library.cu",
                   .entry = "library",
                   .arguments = job.common.arguments,
                   .axes = job.common.axes}};
  job.config = "race.toml";
  job.reference = "library";
  job.why = job.no_cache = true;
  launched_by_entries = {{"crowded(float const*, float*)", 40}, {"gemm", 24}, {"memset", 0}};
  time_of = [](const Request& request) {
    const bool is_small = request.launch.outputs().front().count == 100;
    if (request.launch.is_entry) return is_small ? 10'000.0 : 90'000.0;
    return request.launch.shape.block[0] == (is_small ? 64 : 128) ? 20'000.0 : 40'000.0;
  };
  tune();

  EXPECT_TRUE(mentions(verdict, "Your best is mine block 64 at 20.00"));
  EXPECT_TRUE(mentions(verdict, "Why mine takes 2.00 as long mine has only 1 block"));
  EXPECT_TRUE(mentions(problem_in_results()["ncu_command"], "--only variant=mine,n=100,block=64"));
  const Json written = Json::parse(file("best.json"))["problems"][0];
  EXPECT_EQ(written["best"]["variant"], "library");
  EXPECT_EQ(written["best_own"]["block"], Json({64, 1, 1}));
  EXPECT_EQ(
      complaints_about({folder},
                       "static_assert(LAUNCHBENCH_BEST_n_100_VARIANT_library == 1);"
                       "static_assert(LAUNCHBENCH_BEST_n_100_OWN_LAUNCH_BLOCK_X == 64);"
                       "static_assert(LAUNCHBENCH_race_BEST_OWN_LAUNCH_BLOCK_X_FOR(999) == 128);"),
      "");

  EXPECT_EQ(rows.back().metrics.at("registers"), 32);
  EXPECT_TRUE(mentions(verdict, "of spills gemm 24 registers"));
  EXPECT_FALSE(mentions(verdict, "memset"));
  EXPECT_GT(rows.back().metrics.at("spill_bytes"), 0);
  EXPECT_TRUE(mentions(verdict, "It launches crowded 32 registers"));
  EXPECT_FALSE(mentions(verdict, "never_launched"));
}

}  // namespace
}  // namespace launchbench::tune

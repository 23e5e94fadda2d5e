#include <gtest/gtest.h>

#include "advise/analysis.hpp"
#include "advise/changing_numbers.hpp"
#include "made_timeline.hpp"

namespace launchbench::advise {
namespace {

const std::string product = "sm80_xmma_gemm_f32f32_f32f32_f32_tn_n";
const std::string add = "elementwise_kernel<add>";

// Small products gain nothing. From 1 ms, TF32 is 5 times as fast and half precision 10 times.
Costs with_made_up_rates() {
  constexpr std::array times_ns{1e3, 1e4, 1e5, 1e6, 1e7,  //
                                1e3, 1e4, 1e5, 2e5, 2e6,  //
                                1e3, 1e4, 1e5, 1e5, 1e6};
  std::map<std::string, double> medians = Costs::published().medians();
  const std::vector<std::string> names = ProductRates::needed_cases();
  for (std::size_t i = 0; i < names.size(); ++i) medians[names[i]] = times_ns.at(i);
  return Costs{medians};
}

timeline::Timeline steps_of(const std::vector<std::string>& kernels, timeline::Time ns) {
  MadeTimeline made;
  for (int step = 0; step < 100; ++step) {
    for (const std::string& kernel : kernels) made.launch(kernel, ns);
    made.wait();
  }
  return made.done();
}

double gain_of(ChangeKind kind, const std::vector<std::string>& kernels, timeline::Time ns) {
  const timeline::Timeline run = steps_of(kernels, ns);
  const std::vector<Advice> advice = analyse(run, with_made_up_rates()).advice;
  const auto own = std::ranges::find(advice, kind, &Advice::kind);
  return own == advice.end() ? 1 : own->gain;
}

TEST(Tf32, GainsByTheRatesOfProductsThatTakeAsLong) {
  EXPECT_NEAR(gain_of(ChangeKind::tf32, {product, "other"}, 4'000'000), 2 / 1.2, 0.02);
  EXPECT_EQ(gain_of(ChangeKind::tf32, {product, "other"}, 90'000), 1);
}

TEST(Tf32, IsNotAdvisedWhereTheTensorCoresWork) {
  for (const char* name : {"sm90_xmma_gemm_f32f32_tf32f32_f32_tn_n", "volta_fp16_sgemm_fp16_nn"})
    EXPECT_EQ(gain_of(ChangeKind::tf32, {name}, 4'000'000), 1) << name;
}

TEST(Tf32, IsNotAdvisedForTheUsersOwnKernels) {
  EXPECT_EQ(gain_of(ChangeKind::tf32, {"sgemm_naive"}, 4'000'000), 1);
  EXPECT_EQ(gain_of(ChangeKind::fusion, {"step_pool", "max_pool"}, 500'000), 1);
}

std::vector<Advice> advice_for_a_graph(const std::vector<std::string>& kernels, int branches) {
  MadeTimeline made;
  for (int step = 0; step < 100; ++step) {
    made.launch_graph(kernels, 4'000'000, branches);
    made.wait();
  }
  const timeline::Timeline run = made.done();
  return analyse(run, with_made_up_rates()).advice;
}

TEST(Tf32, GainsNothingInABranchThatAnotherHides) {
  EXPECT_TRUE(advice_for_a_graph({product, "other"}, 2).empty());
  const Advice of_both = advice_for_a_graph({product, product}, 2).at(1);
  EXPECT_NEAR(of_both.gain, 2.5, 0.05);
  EXPECT_NEAR(of_both.shortened.ns, 4e6, 2e4);
}

TEST(HalfPrecision, LeavesAPowerInFloat32WithinAGraph) {
  const std::string power =
      "at::native::vectorized_elementwise_kernel<at::native::pow_kernel<float>>";
  EXPECT_NEAR(advice_for_a_graph({product, power}, 1).at(0).gain, 2 / 1.12, 0.05);
}

TEST(Tf32, ShortensTheProductsWithinAGraph) {
  const std::vector<Advice> advice = advice_for_a_graph({product, "other"}, 1);
  ASSERT_EQ(advice.size(), 2);
  EXPECT_EQ(advice[0].kind, ChangeKind::half_precision);
  EXPECT_NEAR(advice[0].gain, 2 / 1.1, 0.03);
  EXPECT_EQ(advice[1].kind, ChangeKind::tf32);
  EXPECT_NEAR(advice[1].gain, 2 / 1.2, 0.02);
  EXPECT_NEAR(advice[1].shortened.ns, 4e6, 2e4);
}

TEST(Tf32, IsAdvisedThoughAStallGivesTheLoopAnotherVerdict) {
  MadeTimeline made;
  for (int step = 0; step < 100; ++step) {
    made.think(step == 50 ? 350'000'000 : 0);
    made.step(product, 1, 4'000'000);
  }
  const timeline::Timeline run = made.done();
  const Findings findings = analyse(run, with_made_up_rates());
  ASSERT_FALSE(findings.keeps_the_gpu_busy());
  const auto advice = std::ranges::find(findings.advice, ChangeKind::tf32, &Advice::kind);
  ASSERT_NE(advice, findings.advice.end());
  EXPECT_NEAR(advice->gain, 750.0 / 430, 0.02);
}

TEST(HalfPrecision, ShortensOnlyWhatIsInFloat32) {
  const std::string wide = "vectorized_elementwise_kernel<Add<float>>";
  const std::string narrow = "vectorized_elementwise_kernel<Mul<c10::BFloat16, float>>";
  EXPECT_NEAR(gain_of(ChangeKind::half_precision, {product, wide}, 4'000'000), 2 / 0.6, 0.05);
  EXPECT_NEAR(gain_of(ChangeKind::half_precision, {product, narrow}, 4'000'000), 2 / 1.1, 0.05);
  std::vector<std::string> with_a_stray_product(15, wide);
  with_a_stray_product.push_back(product);
  EXPECT_EQ(gain_of(ChangeKind::half_precision, with_a_stray_product, 500'000), 1);
}

TEST(Tf32, HasNoFigureFromAnotherGpusRates) {
  const timeline::Timeline run = steps_of({product}, 4'000'000);
  const Findings findings = analyse(run, Costs::published());
  EXPECT_TRUE(findings.advice.empty());
  ASSERT_EQ(findings.patterns.size(), 1);
  EXPECT_EQ(findings.patterns[0].kind, PatternKind::float32_products);
}

TEST(HalfPrecision, LeavesAResidualStreamInFloat32) {
  const auto gain_when_added_to = [](std::uint64_t other, const std::string& name = "add") {
    constexpr std::uint64_t input = 0x1000, weights = 0x2000, hidden = 0x3000, sum = 0x4000;
    MadeTimeline made;
    for (int step = 0; step < 100; ++step) {
      made.launch_on(product, 4'000'000, {input, weights, hidden});
      made.launch_on("at::native::vectorized_elementwise_kernel<at::native::" + name + "<float>>",
                     4'000'000, {sum, hidden, other});
      made.wait();
    }
    const timeline::Timeline run = made.done();
    const std::vector<Advice> advice = analyse(run, with_made_up_rates()).advice;
    return std::ranges::find(advice, ChangeKind::half_precision, &Advice::kind)->gain;
  };
  EXPECT_NEAR(gain_when_added_to(0x3000), 2 / 0.61, 0.1);
  EXPECT_NEAR(gain_when_added_to(0x1000), 2 / 1.11, 0.1);
  EXPECT_NEAR(gain_when_added_to(0x3000, "pow_kernel"), 2 / 1.61, 0.1);
}

TEST(Jit, KeepsTheRoundTripOfAValueThatJaxReads) {
  MadeTimeline made;
  for (int step = 0; step < 100; ++step) {
    for (int kernel = 0; kernel < 6; ++kernel) {
      made.think(100'000);
      made.launch("loop_fusion_" + std::to_string(kernel), 2000);
    }
    made.call({.kind = CallKind::copy,
               .api = "cuMemcpyDtoHAsync",
               .direction = Direction::to_host,
               .bytes = 4});
    made.think(100'000);
    made.call({.kind = CallKind::record, .api = "cuLaunchHostFunc"});
  }
  timeline::Timeline run = made.done();
  run.process.program = "python";
  const std::vector<Advice> advice = analyse(run, Costs::published()).advice;
  ASSERT_FALSE(advice.empty());
  EXPECT_NEAR(advice.front().step_ns, 220'000, 30'000);
}

TEST(Fusion, NeedsLongKernelsInARow) {
  EXPECT_GT(gain_of(ChangeKind::fusion, {add, add, add, "other"}, 500'000), 1.5);
  EXPECT_EQ(gain_of(ChangeKind::fusion, {add, "other", add, "other"}, 500'000), 1);
  EXPECT_EQ(gain_of(ChangeKind::fusion, {add, add, add, "other"}, 2000), 1);
}

std::optional<std::size_t> changed_in(const std::string& type, std::size_t changed_word) {
  const timeline::Detail before{.scalars = {1, 0}, .small_parameters = {1, 4, 10, 11, 12, 13}};
  timeline::Detail now = before;
  ++now.small_parameters.at(2 + changed_word);
  return changed_number("k(int, " + type + ")", before, now);
}

TEST(ChangedNumber, IsToldFromPaddingByItsStructsType) {
  EXPECT_EQ(changed_in("at::native::AUnaryFunctor<double>", 2), 2);
  EXPECT_FALSE(changed_in("at::native::AUnaryFunctor<double>", 0));
  EXPECT_EQ(changed_in("at::native::power()::{lambda(float)#1}", 0), 2);
  EXPECT_FALSE(changed_in("at::native::power()::{lambda(float)#1}", 2));
  EXPECT_FALSE(changed_in("Unknown", 0));
}

TEST(ChangedNumber, IsNotAPointerThatALambdaCaptures) {
  const std::string symbol = "k(at::native::unscale()::{lambda(float)#1})";
  const auto capturing = [](std::uint32_t address, std::uint32_t number) {
    return timeline::Detail{.scalars = {0},
                            .small_parameters = {0, 6, address, 0x7F65, number, 0, 0x4E830000, 0}};
  };
  EXPECT_FALSE(changed_number(symbol, capturing(512, 7), capturing(1024, 7)));
  EXPECT_EQ(changed_number(symbol, capturing(512, 7), capturing(1024, 8)), 1);

  // As the gradient scaler's kernel has them, with no padding after the last.
  const auto with_two = [](std::uint32_t second) {
    return timeline::Detail{.scalars = {0},
                            .small_parameters = {0, 6, 512, 0x7F65, second, 0x7F65, 0x4E830000, 0}};
  };
  EXPECT_FALSE(changed_number(symbol, with_two(1024), with_two(2048)));
}

}  // namespace
}  // namespace launchbench::advise

#include "base/kernel_name.hpp"

#include <gtest/gtest.h>

#include "advise/analysis.hpp"
#include "made_timeline.hpp"

namespace launchbench {
namespace {

TEST(ReadableName, IsTheOperationWithinALibrarysWrapper) {
  EXPECT_EQ(readable_name("void at::native::vectorized_elementwise_kernel<4, "
                          "at::native::BinaryFunctor<float, float, float, "
                          "at::native::binary_internal::MulFunctor<float> >, char*>(int, char*)"),
            "elementwise MulFunctor");
  EXPECT_EQ(readable_name("void cutlass::Kernel2<simt_sgemm>(simt_sgemm::Params)"), "simt_sgemm");
}

TEST(ReadableName, IsNotCutAtABracketWithinIt) {
  EXPECT_EQ(readable_name("void scale<(Mode)1, float>(float*)"), "scale<(Mode)1, float>");
  EXPECT_TRUE(readable_name("_ZN12_GLOBAL__N_15scaleEPf").ends_with("scale"));
}

TEST(ParameterTypes, KeepTheirOwnCommas) {
  const std::vector<std::string> types{"float*", "Pair<int, int>", "unsigned int"};
  EXPECT_EQ(parameter_types("void k<1>(float*, Pair<int, int>, unsigned int)"), types);
  EXPECT_TRUE(parameter_types("plain").empty());
}

using Kinds = std::vector<advise::PatternKind>;

Kinds patterns_in_steps_of(const std::vector<std::string>& kernels, timeline::Time ns) {
  MadeTimeline made;
  for (int step = 0; step < 100; ++step) {
    for (const std::string& kernel : kernels) made.launch(kernel, ns);
    made.wait();
  }
  const timeline::Timeline run = made.done();
  Kinds kinds;
  for (const auto& pattern : advise::analyse(run, advise::Costs::published()).patterns)
    kinds.push_back(pattern.kind);
  return kinds;
}

TEST(KernelPatterns, HaveFloat32ProductsUnlessTheyUseTensorCores) {
  EXPECT_EQ(patterns_in_steps_of({"sm80_xmma_gemm_f32f32_f32f32_f32_tn_n"}, 100'000),
            Kinds{advise::PatternKind::float32_products});
  EXPECT_EQ(patterns_in_steps_of({"sm90_xmma_gemm_f32f32_tf32f32_f32_tn_n"}, 100'000), Kinds{});
  EXPECT_EQ(patterns_in_steps_of({"volta_fp16_sgemm_fp16_128x64_nn"}, 100'000), Kinds{});
}

TEST(KernelPatterns, HaveAChainOnlyOfSeveralLongKernelsInARow) {
  const std::string add = "elementwise_kernel<add>";
  EXPECT_EQ(patterns_in_steps_of({add, add, add, "other"}, 50'000),
            Kinds{advise::PatternKind::elementwise_chains});
  EXPECT_EQ(patterns_in_steps_of({add, add, "other", add}, 50'000), Kinds{});
  EXPECT_EQ(patterns_in_steps_of({add, add, add, "other"}, 2000), Kinds{});
  EXPECT_EQ(patterns_in_steps_of({"cupy_sum", "cupy_max", "cupy_take"}, 50'000), Kinds{});
}

}  // namespace
}  // namespace launchbench

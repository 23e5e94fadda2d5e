#include "base/kernel_name.hpp"

#include <gtest/gtest.h>

namespace launchbench {
namespace {

TEST(ReadableName, IsTheOperationWithinALibrarysWrapper) {
  EXPECT_EQ(readable_name("void at::native::vectorized_elementwise_kernel<4, "
                          "at::native::BinaryFunctor<float, float, float, "
                          "at::native::binary_internal::MulFunctor<float> >, char*>(int, char*)"),
            "elementwise MulFunctor");
  EXPECT_EQ(readable_name("void cutlass::Kernel2<simt_sgemm>(simt_sgemm::Params)"), "simt_sgemm");
}

TEST(ReadableName, KeepsTheNamespaceOfOneCalledKernel) {
  EXPECT_EQ(readable_name("void internal::gemvx::kernel<int, 7>(Params)"), "gemvx kernel<int, 7>");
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

TEST(KernelName, HasNoReturnTypeOfAnyKind) {
  EXPECT_EQ(name_without_parameters("std::enable_if<!(1 > 2), void>::type ns::k<int, A<2> >(int)"),
            "ns::k<int, A<2> >");
  EXPECT_EQ(name_without_parameters("unsigned int time<void (*)(int)>(int)"),
            "time<void (*)(int)>");
  EXPECT_EQ(name_without_parameters("k<unsigned int>(int)"), "k<unsigned int>");
}

}  // namespace
}  // namespace launchbench

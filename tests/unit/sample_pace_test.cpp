#include "inject/log/sample_pace.hpp"

#include <gtest/gtest.h>

namespace launchbench::inject {
namespace {

TEST(SamplePace, RestsInProportionToTheUsualCost) {
  SamplePace pace{0, 15};
  for (int sample = 0; sample < 200; ++sample) pace.rest_after(0, 100'000);
  EXPECT_NEAR(static_cast<double>(pace.rest_after(0, 100'000)), 1'500'000, 1000);
}

TEST(SamplePace, GoesOnAfterTheProcessWasStoppedInASample) {
  SamplePace pace{0, 15};
  EXPECT_LT(pace.rest_after(0, 60'000'000'000), 10'000'000);
}

}  // namespace
}  // namespace launchbench::inject

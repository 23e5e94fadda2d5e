#include "inject/log/look_length.hpp"

#include <gtest/gtest.h>

namespace launchbench::inject {
namespace {

constexpr std::uint64_t upload = 1;
constexpr std::uint64_t wait = 2;
constexpr std::size_t step_calls = 602;

// The calls of a model's steps that a look holds, when it begins `uploads` copies before them.
// A step has a kernel at each end, and 100 layers of six. The warm-up does not wait.
std::size_t steps_calls_in_a_look(int uploads, std::size_t warm_up_steps) {
  LookLength length;
  for (int i = 0; i < uploads; ++i) length.ends_with(upload, true);
  for (std::size_t call = 0;; ++call) {
    const std::size_t place = call % step_calls;
    const bool is_at_an_end = place == 0 || place == step_calls - 1;
    if (length.ends_with(is_at_an_end ? 1000 + place : 10 + place % 6, false)) return call + 1;
    const bool waits = place == step_calls - 1 && call / step_calls + 1 >= warm_up_steps;
    if (waits && length.ends_with(wait, true)) return call + 1;
  }
}

TEST(LookLength, HoldsThreeStepsOfALoopThatStartsAtOnce) {
  EXPECT_GE(steps_calls_in_a_look(0, 0), 3 * step_calls);
  EXPECT_LE(steps_calls_in_a_look(0, 0), 4 * step_calls);
}

TEST(LookLength, IsNotStretchedBySetUpAndWarmUp) {
  const std::size_t after_the_warm_up = steps_calls_in_a_look(1500, 3) - 3 * step_calls;
  EXPECT_GE(after_the_warm_up, 2 * step_calls);
  EXPECT_LE(after_the_warm_up, 4 * step_calls);
}

}  // namespace
}  // namespace launchbench::inject

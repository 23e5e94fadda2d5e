#include "advise/gpu_times.hpp"

#include <gtest/gtest.h>

namespace launchbench::advise {
namespace {

TEST(NodeShares, ComeFromTheLeastReadingOfEachNode) {
  constexpr auto events = timeline::TimingMethod::gated_events;
  timeline::Timeline made;
  made.operations = {{.kind = CallKind::graph, .nodes = {1, 2}}, {}, {}};
  made.node_timings = {{0, {140'000, 300'000}, events}, {0, {100'000, 350'000}, events}};
  const std::vector<double> shares = node_shares(made, 0, 400'000, Costs::published());
  EXPECT_EQ(shares, (std::vector{0.25, 0.75}));
}

}  // namespace
}  // namespace launchbench::advise

// Why one kernel is slower than another, on made-up counters.
#include "core/slow_causes.hpp"

#include "core/counter_names.hpp"
#include "core/text.hpp"
#include "support.hpp"

namespace launchbench {
namespace {

using namespace counters;  // NOLINT(google-build-using-namespace): they are this file's subject.

constexpr int sm_count = 132;

KernelEvidence sound_kernel(const char* label) {
  KernelEvidence kernel{.label = label,
                        .counters = {{load_requests, 1e6},
                                     {load_sectors, 4e6},
                                     {store_requests, 1e6},
                                     {store_sectors, 4e6},
                                     {shared_passes, 2e6},
                                     {warp_instructions, 1e8},
                                     {thread_instructions, 32e8},
                                     {tensor_cycles, 1.1e8},
                                     {tensor_instructions, 3.4e6},
                                     {memory_bytes, 1e8},
                                     {warp_cycles, 48e6},
                                     {active_cycles, 1e6}},
                        .blocks = 1000};
  for (const char* name : all) kernel.counters.try_emplace(name, 0);
  return kernel;
}

class SlowCauses : public testing::Test {
 protected:
  [[nodiscard]] std::vector<std::string> causes() const {
    return slow_causes(slow, fast, sm_count);
  }

  // Beside what any flaw may bring with it: more traffic, fewer warps and more instructions.
  [[nodiscard]] std::string first_cause() {
    slow.counters[memory_bytes] *= 2;
    slow.counters[warp_cycles] /= 4;
    slow.counters[warp_instructions] *= 2;
    slow.counters[thread_instructions] *= 2;
    return causes().at(0);
  }

  KernelEvidence slow = sound_kernel("mine");
  KernelEvidence fast = sound_kernel("theirs");
};

TEST_F(SlowCauses, EqualKernelsHaveNone) {
  EXPECT_TRUE(holds(causes(), {}));
}

TEST_F(SlowCauses, ASmallGridComesFirstAndIsNoLackOfWarps) {
  slow.blocks = 8;
  slow.counters[load_sectors] *= 8;
  EXPECT_EQ(first_cause(), "mine has only 8 blocks, so 124 of the 132 multiprocessors are idle.");
  slow.counters[load_sectors] /= 8;
  EXPECT_FALSE(mentions(join(causes()), "warps on a multiprocessor"));
  fast.blocks.reset();
  EXPECT_TRUE(mentions(causes().at(0), "only 8 blocks"));
  fast.blocks = 9;
  EXPECT_FALSE(mentions(join(causes()), "blocks"));
}

TEST_F(SlowCauses, SpillsCountOnlyWhereTheyAreReached) {
  slow.spill_bytes = 198;
  EXPECT_TRUE(holds(causes(), {}));
  slow.counters[local_load_sectors] = 5e6;
  EXPECT_EQ(first_cause(), "mine spills registers to local memory: 198 bytes of loads and stores.");
  slow.spill_bytes = 0;
  EXPECT_TRUE(mentions(causes().at(0), "5 million sectors of local memory"));
}

TEST_F(SlowCauses, TheGridAndSpillsNeedNoCounters) {
  slow = {.label = "mine", .blocks = 8, .spill_bytes = 198};
  fast = {.label = "theirs"};
  ASSERT_EQ(causes().size(), 2);
  EXPECT_TRUE(mentions(causes().at(1), "spills registers"));
}

TEST_F(SlowCauses, UncoalescedLoadsButNotWiderOnes) {
  slow.counters[load_requests] /= 4;
  EXPECT_TRUE(holds(causes(), {}));
  slow.counters[load_requests] *= 4;
  slow.counters[load_sectors] *= 8;
  EXPECT_TRUE(holds(slow_causes(fast, slow, sm_count), {}));
  EXPECT_EQ(first_cause(), "mine touches 32 sectors a load request, theirs touches 4.");
}

TEST_F(SlowCauses, BankConflicts) {
  slow.counters[shared_passes] = 16e6;
  slow.counters[bank_conflicts] = 14e6;
  EXPECT_TRUE(mentions(first_cause(), "needs 8 passes for an access to shared memory"));
}

TEST_F(SlowCauses, Divergence) {
  slow.counters[thread_instructions] /= 8;
  EXPECT_EQ(first_cause(), "mine runs 4 of a warp's 32 threads at a time, theirs runs 32.");
}

TEST_F(SlowCauses, NoTensorCoresButStrayCyclesAreNoUseOfThem) {
  slow.counters[tensor_cycles] = 40'000;
  slow.counters[tensor_instructions] = 20'000;
  EXPECT_EQ(first_cause(), "theirs uses the tensor cores, and mine does not.");
  fast.counters[tensor_instructions] = fast.counters[tensor_cycles] / 4;
  EXPECT_TRUE(mentions(join(causes()), "tensor"));
  fast.counters[tensor_instructions] *= 2;
  EXPECT_FALSE(mentions(join(causes()), "tensor"));
}

}  // namespace
}  // namespace launchbench

#include "os/core_clock.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>

#include "os/clock.hpp"

namespace launchbench {
namespace {

constexpr int stretches_in_a_chain = 400;
constexpr int sums_in_a_stretch = 10;
// Long enough for the two readings of the time to vanish in it.
constexpr int chains_in_a_reading = 8;
// An interrupt can only lengthen a reading.
constexpr int readings = 3;

}  // namespace

// A sum takes one cycle on every kind of core, a processor's small ones included.
void run_a_chain_of_sums() {
  std::uint64_t sum = 3;
  for (int stretch = 0; stretch < stretches_in_a_chain; ++stretch) {
#pragma GCC unroll sums_in_a_stretch
    for (int link = 0; link < sums_in_a_stretch; ++link) {
      sum += sum;
      asm volatile("" : "+r"(sum));
    }
  }
}

double core_clock_mhz() {
  const auto run_chains = [] {
    for (int chain = 0; chain < chains_in_a_reading; ++chain) run_a_chain_of_sums();
  };
  double least_ns = std::numeric_limits<double>::infinity();
  for (int reading = 0; reading < readings; ++reading)
    least_ns = std::min(least_ns, time_ns(run_chains));
  constexpr double cycles = chains_in_a_reading * stretches_in_a_chain * sums_in_a_stretch;
  return 1000 * cycles / least_ns;
}

}  // namespace launchbench

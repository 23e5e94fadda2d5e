// A processor's clock follows the load on all of its cores, and a virtual machine is not told of
// it. So it is read from work that takes a known number of cycles.
#pragma once

namespace launchbench {

/// Each waits for the last, so they follow the core's clock and hardly feel another thread.
void run_a_chain_of_sums();

/// Of the calling thread's core, just now. It reads too low in a build without optimisation.
double core_clock_mhz();

}  // namespace launchbench

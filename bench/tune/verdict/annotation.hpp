// What a measured row must say about itself before it is ranked.
#pragma once

#include "core/device.hpp"
#include "core/summary.hpp"
#include "tune/candidates/candidate.hpp"

namespace launchbench::tune {

/// Those that an entry was seen to launch, longest first. The spills of a library's are not known.
std::vector<KernelResources> kernels_launched_by(const TimedCandidate& candidate);

/// Records how the row was checked, adds the rate of --flops and an entry's registers and spills,
/// and withdraws a rate that cannot be true.
void annotate(Summary& row, const TimedCandidate& candidate, const std::optional<Device>& device);

}  // namespace launchbench::tune

// The limits that can be checked before there is a GPU.
#pragma once

#include <optional>
#include <string>

#include "tune/compile/cubin.hpp"
#include "tune/job/job.hpp"

namespace launchbench::tune {

/// Why it cannot be launched on `architecture` (90 for sm_90), naming the limit.
std::optional<std::string> exceeded_limit(const Launch& launch, const CubinKernel& kernel,
                                          int architecture);

}  // namespace launchbench::tune

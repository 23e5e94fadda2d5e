// The limits that can be checked before there is a GPU.
#pragma once

#include <optional>
#include <string>

#include "core/device.hpp"
#include "tune/compile/cubin.hpp"
#include "tune/job/request.hpp"

namespace launchbench::tune {

/// Why it cannot be launched on `gpu`, naming the limit. What is not known of the GPU is left to
/// the worker.
std::optional<std::string> exceeded_limit(const Launch& launch, const CubinKernel& kernel,
                                          const Device& gpu);

}  // namespace launchbench::tune

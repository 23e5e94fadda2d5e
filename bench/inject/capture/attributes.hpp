// What a launch asks of the driver beyond its shape and its parameters.
#pragma once

#include "inject/capture/format.hpp"
#include "inject/launch_call.hpp"

namespace launchbench::inject {

/// The cluster that a launch gets if it names none.
Shape required_cluster_of(CUfunction function);

/// Each attribute of the launch, its function and its stream is either kept or named as left out.
void take_attributes(const LaunchCall& launch, CUfunction function,
                     capture_format::Capture& capture);

}  // namespace launchbench::inject

// A replacement was verified for one launch. This says which others are like it.
#pragma once

#include "inject/launch_call.hpp"
#include "inject/swap/format.hpp"

namespace launchbench::inject {

/// Empty if the launch is like the captured one. Otherwise it completes "launches that ...".
/// For one thread at a time.
std::string difference_from(const swap_format::Swap& swap, const LaunchCall& launch,
                            const std::vector<ParameterPlace>& places,
                            const Shape& required_cluster);

/// 0 if the parameter is too short.
std::uint64_t word_at(std::span<const std::uint8_t> parameter, std::size_t offset);

}  // namespace launchbench::inject

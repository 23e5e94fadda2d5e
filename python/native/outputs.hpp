// `tune`'s rule for whether two outputs agree, applied on the host.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "tune/job/request.hpp"

namespace launchbench::python {

/// The index of the first real that is too far from the expected one. `type` is the one that the
/// expected values had: float16, bfloat16, float32 or float64.
std::optional<std::size_t> first_difference(std::span<const double> found,
                                            std::span<const double> expected,
                                            const std::string& type, tune::Tolerance tolerance);

}  // namespace launchbench::python

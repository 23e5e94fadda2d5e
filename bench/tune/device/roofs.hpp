#pragma once

#include "launchbench/session.hpp"
#include "tune/job/answers.hpp"
#include "tune/job/request.hpp"

namespace launchbench::tune {

/// The rates of kernels that do nothing but move bytes, or nothing but multiply and add.
Roofs measure_roofs(Session& session, bool with_arithmetic);
/// See Roofs::same_size_gb_s.
double measure_same_size_roof(Session& session, const Launch& launch);

}  // namespace launchbench::tune

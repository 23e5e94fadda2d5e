#pragma once

#include "launchbench/session.hpp"
#include "tune/job/survey.hpp"

namespace launchbench::tune {

/// The rates of kernels that do nothing but move bytes, or nothing but multiply and add.
Roofs measure_roofs(Session& session, bool with_arithmetic);

}  // namespace launchbench::tune

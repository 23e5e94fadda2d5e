#pragma once

#include "advise/findings.hpp"
#include "core/json.hpp"

namespace launchbench::advise {

/// Fields are added within a version.
inline constexpr int advice_version = 1;

/// An entry of `processes` in advice.json.
Json as_json(const Findings& findings);

}  // namespace launchbench::advise

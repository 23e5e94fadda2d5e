// Which of the variants in one compilation made it fail.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tune/job/configuration.hpp"

namespace launchbench::tune {

/// By index into `keys`, the errors that are plainly that variant's own. Others are left out.
std::map<std::size_t, std::string> blame(const std::string& log,
                                         const std::vector<VariantKey>& keys);

}  // namespace launchbench::tune

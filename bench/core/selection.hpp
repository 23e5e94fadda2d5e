#pragma once

#include <string>
#include <vector>

#include "core/case.hpp"
#include "core/registry.hpp"

namespace launchbench {

struct Selection {
  std::string filter{};
  std::vector<std::string> axes{};  ///< NAME=VALUES overrides.
  bool quick{false};
};

/// The cases that `selection` picks from the families and the plain Google Benchmark names.
/// Throws UsageError when it picks none, too many, or a value that an axis does not take.
std::vector<Case> select_cases(const std::vector<Family>& families,
                               const std::vector<std::string>& plain_names,
                               const Selection& selection);

}  // namespace launchbench

#pragma once

#include <vector>

#include "launchbench/benchmark.hpp"

namespace launchbench {

struct Family {
  Declaration declaration{};
  Body body{};
};

/// The benchmarks declared in this program, in order of name.
const std::vector<Family>& declared_families();

}  // namespace launchbench

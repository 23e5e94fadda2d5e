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

/// Registers a benchmark that only launchbench's own commands ask for. No run or list has it.
class InternalBenchmark {
 public:
  InternalBenchmark(Declaration declaration, Body body);
};

/// The declared families, and then the internal ones.
const std::vector<Family>& all_families();

}  // namespace launchbench

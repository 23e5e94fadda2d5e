#pragma once

#include "core/case.hpp"
#include "core/record.hpp"

namespace launchbench {

struct Execution {
  Record record{};
  bool tainted{false};  ///< Something threw, so this process cannot be trusted with another case.
};

/// Runs one repetition of a case in this process. Every error but NoGpu becomes the outcome.
Execution execute(const Case& subject, const Settings& settings, const Body& body);

}  // namespace launchbench

// What the hardware counters say of why one configuration is slower than another.
#pragma once

#include <string>
#include <vector>

#include "core/record.hpp"

namespace launchbench::tune {

struct Counted {
  std::string label{};
  Metrics counters{};  ///< By the names in tune/job/counters.hpp.
};

/// A sentence for each way in which `slow` clearly does worse, with the most specific first.
std::vector<std::string> counter_differences(const Counted& slow, const Counted& fast);

}  // namespace launchbench::tune

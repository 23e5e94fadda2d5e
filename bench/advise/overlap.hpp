// The changes that let work run side by side, and the addresses that rule them out.
#pragma once

#include "advise/changes.hpp"

namespace launchbench::advise {

struct Overlaps {
  /// Whether a close look showed the addresses of a whole step. If not, streams were not judged.
  bool were_addresses_seen{false};
  bool feeds_back{false};
  std::optional<Change> streams{};
  std::optional<Change> prefetch{};
};

Overlaps overlaps_of(const Baseline& baseline);

}  // namespace launchbench::advise

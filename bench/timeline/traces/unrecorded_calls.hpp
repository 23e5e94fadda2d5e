// A trace lacks the call for work that was queued before it began, or in a way that its profiler
// did not follow. That work still kept the GPU busy, so it gets a call that takes no time.
#pragma once

#include <map>
#include <span>

#include "timeline/timeline.hpp"

namespace launchbench::timeline {

class UnrecordedCalls {
 public:
  /// From the calls that were recorded. Each span still names its call by its index.
  explicit UnrecordedCalls(const Timeline& timeline);

  /// When each of these was queued, as late as the recorded calls allow.
  [[nodiscard]] std::vector<Time> times_for(std::span<const Span> spans) const;

 private:
  using Pairs = std::vector<std::pair<Time, Time>>;

  Time trace_start_ns_;
  std::map<Id, Pairs> launched_;  // By stream: when work started, and when it was called.
  Pairs waits_;                   // When each ended, and when it began.
};

}  // namespace launchbench::timeline

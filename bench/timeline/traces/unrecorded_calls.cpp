#include "timeline/traces/unrecorded_calls.hpp"

#include <algorithm>
#include <set>

namespace launchbench::timeline {

UnrecordedCalls::UnrecordedCalls(const Timeline& timeline)
    : trace_start_ns_{timeline.process.start_ns} {
  for (const Span& span : timeline.spans) {
    const Call& call = timeline.calls[static_cast<std::size_t>(span.call_ns)];
    launched_[span.stream].emplace_back(span.start_ns, call.start_ns);
  }
  for (auto& [stream, work] : launched_) std::ranges::sort(work);
  for (const Call& call : timeline.calls) {
    if (blocks_the_host(timeline.operation_of(call)))
      waits_.emplace_back(call.end_ns, call.start_ns);
  }
  std::ranges::sort(waits_);
}

std::vector<Time> UnrecordedCalls::times_for(std::span<const Span> spans) const {
  const auto next_in = [](const Pairs& pairs, Time ns) {
    return std::ranges::upper_bound(pairs, ns, {}, &Pairs::value_type::first);
  };
  // Work that still holds up a stream's first recorded launch belongs to a step before the trace.
  const auto is_before_the_first = [&](const Span& span) {
    const auto own = launched_.find(span.stream);
    return own != launched_.end() && span.start_ns < own->second.front().first;
  };
  std::set<Id> streams_with_a_backlog;
  for (const Span& span : spans) {
    if (is_before_the_first(span) && span.start_ns > launched_.at(span.stream).front().second)
      streams_with_a_backlog.insert(span.stream);
  }

  std::vector<Time> times;
  for (const Span& span : spans) {
    Time ns = span.start_ns;
    // A host that waits queues nothing.
    if (const auto wait = next_in(waits_, ns); wait != waits_.end())
      ns = std::min(ns, wait->second);
    if (const auto own = launched_.find(span.stream); own != launched_.end()) {
      const auto later = next_in(own->second, span.start_ns);
      if (later != own->second.end()) ns = std::min(ns, later->second);
    }
    const bool is_backlog =
        streams_with_a_backlog.contains(span.stream) && is_before_the_first(span);
    times.push_back(is_backlog ? trace_start_ns_ : ns);
  }
  return times;
}

}  // namespace launchbench::timeline

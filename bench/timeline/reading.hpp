// Reads the timelines in a results folder.
#pragma once

#include <span>

#include "os/files.hpp"
#include "timeline/timeline.hpp"

namespace launchbench::timeline {

struct StoredTimeline {
  std::string file_name{};
  Timeline timeline{};
};

bool holds_timelines(const fs::path& folder);

/// Those of this version, and the recordings of 0.2.0, by rank and then by when their processes
/// started. Throws UsageError, which names the file.
std::vector<StoredTimeline> read_folder(const fs::path& folder);

/// Puts the lists in the order of time, and drops the notes on calls that were not kept. Throws
/// std::invalid_argument if the timeline names something that it does not hold.
void check_and_order(Timeline& timeline);

/// The index of the call that starts at this time, if there is one.
std::optional<std::size_t> call_at(const Timeline& timeline, Time start_ns);

/// A call's work on the GPU, where a profiler recorded it.
std::span<const Span> spans_of(const Timeline& timeline, const Call& call);

}  // namespace launchbench::timeline

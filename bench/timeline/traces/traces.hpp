// Finds the traces that a user names, and reads each as the timelines of its processes.
#pragma once

#include "os/files.hpp"
#include "timeline/traces/events.hpp"

namespace launchbench::timeline {

/// The files of a folder that are named like traces, in the order of the numbers in their names.
/// If it has none, those of the folders within it.
std::vector<fs::path> traces_in(const fs::path& folder);

/// The same for the traces that one process wrote in turn, as far as their names show that.
fs::path writer_of(const fs::path& trace);

/// The file's kind is told by its contents. `step_range` may be empty. Throws UsageError, which
/// names the file; that is NoUsableTrace if the file is sound.
std::vector<Timeline> read_trace(const fs::path& path, const std::string& step_range,
                                 const ReadingProgress& progress);

}  // namespace launchbench::timeline

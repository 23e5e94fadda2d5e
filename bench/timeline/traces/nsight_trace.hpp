// Reads the SQLite exports of Nsight Systems. Columns vary by version, so they are taken by name.
// The tables of the owner's environment, host and processes are never read.
#pragma once

#include "os/files.hpp"
#include "timeline/traces/events.hpp"

namespace launchbench::timeline {

/// One for each process that gave a GPU work. Throws UsageError.
std::vector<TraceEvents> read_nsight_export(const fs::path& path, const ReadingProgress& progress);

/// Has `nsys` export a .nsys-rep file. Throws UsageError, with the command if there is no `nsys`.
void export_nsight_report(const fs::path& report, const fs::path& to);

}  // namespace launchbench::timeline

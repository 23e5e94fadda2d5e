// What the commands that measure have in common: reading their options, and ending.
#pragma once

#include "cli/commands.hpp"
#include "run/journaled_run.hpp"
#include "trace/tracing.hpp"

namespace launchbench {

/// Throws UsageError unless `text` is a device's number.
int device_number(const std::string& text);
Plan make_plan(const Options& options, std::vector<Case> cases, int device);
JournalOptions journal_options(const Options& options, const fs::path& folder);
/// Throws UsageError for a missing nsys or an unwritable file, before anything is measured.
TraceOptions trace_options(const Options& options, int device, const fs::path& folder);
/// Says on stderr what went wrong, if anything did.
ExitCode conclude(const FinishedRun& run);

}  // namespace launchbench

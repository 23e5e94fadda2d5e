// From rounds of samples to the rows that are printed, ranked and saved.
#pragma once

#include "core/summary.hpp"
#include "os/files.hpp"
#include "python/native/measuring.hpp"

namespace launchbench::python {

using Axes = std::vector<std::pair<std::string, std::string>>;

/// Each round counts as a repetition. `bytes` and `flops` are 0 when unknown.
Summary row_of(const std::vector<Round>& rounds, double bytes, double flops);
/// A row with no time, and a note that says why.
Summary unmeasured_row(Outcome outcome, Timer timer, const std::string& note);
/// As a case of the family python/NAME. Each of its repetitions must be a process of its own.
Summary as_case(Summary row, const std::string& name, const Axes& axes);
/// As such a case, with the one repetition that one process gives.
Summary as_saved(Summary row, const std::string& name, const Axes& axes);
/// Throws UsageError for a folder that holds results.
void save(const std::vector<Summary>& rows, const std::optional<Device>& device,
          const fs::path& folder, const std::string& command, bool complete);

}  // namespace launchbench::python

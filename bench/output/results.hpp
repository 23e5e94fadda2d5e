#pragma once

#include <ostream>

#include "run/journaled_run.hpp"

namespace launchbench {

inline constexpr int results_format_version = 1;

/// Strict JSON in Google Benchmark's schema.
void write_json(const Results& results, std::ostream& out);
/// RFC 4180, one row a case.
void write_csv(const Results& results, std::ostream& out);
/// Writes both into the run's folder.
void save(const FinishedRun& run);

}  // namespace launchbench

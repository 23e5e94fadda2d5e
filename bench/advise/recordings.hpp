// The recordings in a results folder.
#pragma once

#include "core/json.hpp"
#include "os/files.hpp"
#include "record/recording.hpp"

namespace launchbench::advise {

using Recordings = std::map<fs::path, record::Recording>;

/// A file of ours that may have been damaged. Throws UsageError, which names it.
Json read_json(const fs::path& path);
/// Throws UsageError.
Recordings read_recordings(const fs::path& folder);
/// Names the site of each call that has frames. It reads the program's files, so it runs where they
/// are.
void name_sites(record::Loop& loop);

}  // namespace launchbench::advise

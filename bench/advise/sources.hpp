// The text of the user's costly lines, for the page. It is kept at the time of the run, since the
// files may change later. A trace or a folder from elsewhere never makes us read a file.
#pragma once

#include "core/json.hpp"
#include "os/files.hpp"

namespace launchbench::advise {

inline constexpr const char* sources_file = "sources.json";

/// `processes` are those of advice.json. Files that cannot be read are left out.
void write_sources(const Json& processes, const fs::path& folder);

}  // namespace launchbench::advise

#pragma once

#include <string>

#include "cli/options.hpp"
#include "os/files.hpp"

namespace launchbench {

/// Replaces %h (host), %d (device), %r (Slurm or MPI rank, else 0) and %%. Any other % stays.
fs::path expand_path(const std::string& pattern, int device);
/// The same, with a subfolder for each GPU where `--device all` would otherwise share one.
fs::path folder_for(const Options& options, const std::string& pattern, int device);
/// A name under results/ that no other run has.
std::string default_folder();
/// Checks that a single file can be written, and says so if that will replace one. It may lie in
/// the results folder, which does not exist yet.
void announce_output_file(const fs::path& path, const fs::path& results_folder);

}  // namespace launchbench

// Reading the folder that `capture` wrote. Everything throws UsageError, in one line.
#pragma once

#include "inject/capture/format.hpp"
#include "os/files.hpp"
#include "tune/job/types.hpp"

namespace launchbench::tune {

/// The manifest, once its checksum and its sense have been checked.
capture_format::Capture read_manifest(const fs::path& folder);
/// Reads the code and all memory against their checksums.
void verify_contents(const fs::path& folder, const capture_format::Capture& capture);

/// All allocations in turn.
Bytes memory_before(const fs::path& folder, const capture_format::Capture& capture);
Bytes memory_after(const fs::path& folder, const capture_format::Capture& capture);
std::size_t bytes_in(const std::vector<capture_format::Memory>& memories);

}  // namespace launchbench::tune

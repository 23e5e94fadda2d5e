// Source that is appended to the user's, so that a worker can call a host function of theirs.
// tune/job/request.hpp names what the library exports.
#pragma once

#include <string>
#include <vector>

#include "tune/compile/probes.hpp"

namespace launchbench::tune {

/// Comes after probe_prelude. `variables` are those that --set names.
std::string entry_prelude(const std::vector<std::string>& variables);
/// Exports a caller of `function`, and records its parameters as those of a kernel.
std::string entry_probe(const ProbePlace& place, const std::string& function);
/// The symbol of that caller.
std::string entry_symbol(const ProbePlace& place);

}  // namespace launchbench::tune

// Within transformers' generate(), a user cannot capture a graph. With a static cache the library
// captures the model itself, and picks each token as before.
#pragma once

#include "advise/changes.hpp"

namespace launchbench::advise {

/// Whether that line of the user's goes through generate().
bool calls_generate(const timeline::Timeline& timeline, const timeline::Frame& line);

/// For a loop whose calls come from such a line.
std::optional<Change> use_a_static_cache(const Baseline& baseline, const timeline::Frame& line);

}  // namespace launchbench::advise

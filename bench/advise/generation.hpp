// Within transformers' generate(), a user cannot capture a graph. With a static cache the library
// captures the model itself, and picks each token as before.
#pragma once

#include <set>

#include "advise/changes.hpp"

namespace launchbench::advise {

/// The user's lines that go through generate().
std::set<timeline::Frame> lines_that_generate(const timeline::Timeline& timeline);

/// For a loop whose calls come from such a line.
std::optional<Change> use_a_static_cache(const Baseline& baseline, const timeline::Frame& line);

}  // namespace launchbench::advise

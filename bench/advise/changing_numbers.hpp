// Numbers from the host that change between two launches, which a graph's replay would not follow.
#pragma once

#include "timeline/timeline.hpp"

namespace launchbench::advise {

/// The first argument, from 1, that holds such a number. Bytes that may be padding do not count.
std::optional<std::size_t> changed_number(const std::string& symbol, const timeline::Detail& before,
                                          const timeline::Detail& now);

/// Whether it is an optimiser's kernel that takes a list of the step's bias corrections. Those lie
/// among padding, and always change.
bool passes_the_steps_numbers(const Operation& operation, const std::string& library_file);

}  // namespace launchbench::advise

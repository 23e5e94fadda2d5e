// No probe may store a kernel's address: the assembler would then make slower code for that kernel,
// and give the others more registers. So the user's kernel is the template argument of an empty
// one, its marker, and is found by the marker's symbol.
#pragma once

#include <optional>
#include <string>

#include "tune/compile/cubin.hpp"

namespace launchbench::tune {

/// `tag` is that of a ProbePlace.
std::string marker_name(const std::string& tag);
/// The symbol of that marker's kernel. Nothing if there is no such marker, or it marks no kernel.
std::optional<std::string> marked_kernel(const Cubin& cubin, const std::string& tag);
/// The symbol of an entry's twin: an empty kernel with its parameters, whose first template
/// argument has the marker's name.
std::optional<std::string> marked_twin(const Cubin& cubin, const std::string& tag);

}  // namespace launchbench::tune

#pragma once

#include "inject/entry_points.hpp"

namespace launchbench::inject {

/// The loader keeps quiet about a function whose address a module takes, as -fno-plt does for all,
/// and before glibc 2.35 about any that is bound at the start. This puts wrappers into the address
/// tables of the modules that are loaded now.
void wrap_linked_calls(const EntryPoints& entry_points);

}  // namespace launchbench::inject

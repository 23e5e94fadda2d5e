// What decides a compilation's result before it has read any file.
#pragma once

#include <string>

#include "tune/compile/compiler.hpp"

namespace launchbench::tune {

/// Changes with the compilers, the variables that steer them, and the folders that they search.
std::string digest_of_toolchain(const CompilerSettings& settings);
/// Changes with the flags, and with any file or program that they name, as -ccbin does.
std::string digest_of_flags(const std::string& flags);

}  // namespace launchbench::tune

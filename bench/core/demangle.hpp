#pragma once

#include <string>

namespace launchbench {

/// The C++ name of a symbol, or the symbol itself when it is not mangled. The system's demangler
/// gives up beyond 1,024 characters; such a symbol becomes "name(...)".
std::string demangle(const std::string& symbol);

}  // namespace launchbench

// From a kernel's symbol to the name that its author would write.
#pragma once

#include <string>
#include <vector>

namespace launchbench {

/// The C++ name of a symbol, or the symbol itself when it is not mangled. The system's demangler
/// gives up beyond 1,024 characters; such a symbol becomes "name(...)".
std::string demangle(const std::string& symbol);

/// "ns::k<float, 4>(float*)" for "void ns::k<float, 4>(float*)", given mangled or not. Anonymous
/// namespaces are left out.
std::string name_with_parameters(const std::string& symbol);

/// "ns::k<float, 4>" for the same.
std::string name_without_parameters(const std::string& symbol);

/// The same, but a library's wrapper gives way to what it wraps: "elementwise MulFunctor" for one
/// of PyTorch's kernels.
std::string readable_name(const std::string& symbol);

/// "float*" for the same. None if the symbol does not have them.
std::vector<std::string> parameter_types(const std::string& symbol);

}  // namespace launchbench

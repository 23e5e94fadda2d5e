// Which kernels a file has, for choosing one and for saying why a name does not do.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tune/compile/cubin.hpp"

namespace launchbench::tune {

struct FoundKernel {
  std::string name{};    ///< Qualified, with any template arguments.
  std::string shown{};   ///< With its parameters, where they are known.
  std::string symbol{};  ///< Empty when only the source text shows it.
  bool is_template{false};
};

/// The kernels in the cubin, and those in `source` that left no code, such as templates.
std::vector<FoundKernel> find_kernels(const Cubin& cubin, const std::string& source);

/// Whether the text alone shows a kernel of this name, whatever its template arguments.
bool defines_kernel(const std::string& source, const std::string& name);

/// Whether the first that the text says of `macro` is to #undef it.
bool undefines_before_use(const std::string& source, const std::string& macro);

/// The kernel's name, where the text alone shows that there is one and that the name will do.
std::optional<std::string> evident_kernel(const std::string& source);
/// The name of the file's only kernel. Throws UsageError, listing the kernels, for any other count.
std::string only_kernel(const std::vector<FoundKernel>& found, const std::string& file);
/// Throws UsageError when `wanted` is missing, overloaded, or a template without arguments.
void require_nameable(const std::vector<FoundKernel>& found, const std::string& wanted,
                      const std::string& file);
/// The one compiled kernel that `wanted` names; any when it is empty. Throws UsageError.
std::string symbol_named(const std::vector<FoundKernel>& found, const std::string& wanted,
                         const std::string& file);

}  // namespace launchbench::tune

// Learning a kernel's parameter types from the compiler, rather than by parsing C++.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tune/cubin.hpp"
#include "tune/types.hpp"

namespace launchbench::tune {

struct Parameter {
  std::string spelling{};  ///< Empty when only the size is known.
  std::size_t bytes{0};
  bool pointer{false};
  bool to_const{false};
  std::optional<Type> type{};  ///< Of the value or the pointee; nothing for a struct or void.

  bool operator==(const Parameter&) const = default;
};

struct Kernel {
  std::string symbol{};
  std::string name{};  ///< Demangled, without parameters.
  std::vector<Parameter> parameters{};
  CubinKernel facts{};

  [[nodiscard]] std::string signature() const;
};

/// "ns::k<float, 4>" for "void ns::k<float, 4>(float*)", given mangled or not.
std::string name_without_parameters(const std::string& symbol);

/// Source to append to the user's, which makes the compiler instantiate `kernel` and record its
/// symbol and types under `tag`.
std::string kernel_probe(const std::string& tag, const std::string& kernel);
/// The same for the element type of a variable.
std::string variable_probe(const std::string& tag, const std::string& variable);
/// What both kinds of probe need first.
std::string probe_prelude();

/// Nothing when what was probed is not a kernel.
std::optional<Kernel> probed_kernel(const Cubin& cubin, const std::string& tag);
std::optional<Type> probed_variable_type(const Cubin& cubin, const std::string& tag);
/// For a kernel that comes without source. `ptx` may be empty.
Kernel kernel_from_binary(const Cubin& cubin, const std::string& symbol, const std::string& ptx);

}  // namespace launchbench::tune

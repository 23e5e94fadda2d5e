// Learning a kernel's parameter types from the compiler, rather than by parsing C++.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tune/compile/cubin.hpp"
#include "tune/job/types.hpp"

namespace launchbench::tune {

/// A scalar or a pointer within a struct, however deeply.
struct Member {
  std::size_t offset{0};
  bool pointer{false};
  bool to_const{false};
  std::optional<Type> type{};  ///< Of the value or the pointee; nothing for a struct or void.

  [[nodiscard]] std::size_t bytes() const {
    return pointer || !type ? sizeof(void*) : type->bytes();
  }
  bool operator==(const Member&) const = default;
};

struct Parameter {
  std::string spelling{};  ///< Empty when only the size is known.
  std::size_t bytes{0};
  bool pointer{false};
  bool to_const{false};
  std::optional<Type> type{};  ///< Of the value or the pointee; nothing for a struct or void.
  std::optional<std::vector<Member>> members{};  ///< Of a struct, where the compiler could tell.
  std::vector<std::vector<Member>> named{};  ///< The scalars within each member that --args names.
  bool is_supplied{false};                   ///< An entry's stream or cuBLAS handle.

  bool operator==(const Parameter&) const = default;
};

struct Kernel {
  std::string symbol{};
  std::string name{};  ///< Demangled, without parameters.
  std::vector<Parameter> parameters{};
  CubinKernel facts{};

  [[nodiscard]] std::string signature() const;
};

/// Nothing when what was probed is not a kernel.
std::optional<Kernel> probed_kernel(const Cubin& cubin, const std::string& tag);
/// The same for a host function, which is called through `symbol`.
std::optional<Kernel> probed_entry(const Cubin& cubin, const std::string& tag,
                                   const std::string& name, const std::string& symbol);
std::optional<Type> probed_variable_type(const Cubin& cubin, const std::string& tag);
/// For a kernel that comes without source. `ptx` may be empty.
Kernel kernel_from_binary(const Cubin& cubin, const std::string& symbol, const std::string& ptx);

}  // namespace launchbench::tune

#include "base/kernel_name.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string_view>

namespace launchbench {
namespace {

constexpr std::size_t longest_demangled = 1024;

std::optional<std::string> try_to_demangle(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> name{
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free};
  return name ? std::optional<std::string>{name.get()} : std::nullopt;
}

// A symbol starts with its name, and that part is a symbol too, once any namespace is closed.
std::optional<std::string> name_at_start_of(const std::string& symbol) {
  const std::string closing = symbol.starts_with("_ZN") ? "E" : "";
  std::optional<std::string> longest;
  for (std::size_t length = 3; length < std::min(symbol.size(), longest_demangled); ++length) {
    const auto name = try_to_demangle(symbol.substr(0, length) + closing);
    if (name && (name->ends_with('>') || name->ends_with(')')) && longest) break;
    if (name) longest = name;
  }
  return longest;
}

// Where the list of parameters begins. Template arguments may hold brackets too, so it is found
// from its end.
std::size_t start_of_parameters(std::string_view name) {
  if (!name.ends_with(')')) return name.size();
  int depth = 0;
  for (std::size_t at = name.size(); at-- > 0;) {
    if (name[at] == ')') ++depth;
    if (name[at] == '(' && --depth == 0) return at;
  }
  return name.size();
}

// A template's symbol has its return type, which may be any, as "enable_if<(n<2), void>::type".
std::size_t length_of_return_type(std::string_view name) {
  constexpr std::string_view usual = "void ";
  if (name.starts_with(usual)) return usual.size();
  name = name.substr(0, start_of_parameters(name));
  if (!name.ends_with('>')) return 0;
  int in_round = 0;
  int in_angled = 0;
  for (std::size_t at = name.size(); at-- > 0;) {
    in_round += (name[at] == ')' ? 1 : 0) - (name[at] == '(' ? 1 : 0);
    if (in_round > 0) continue;
    in_angled += (name[at] == '>' ? 1 : 0) - (name[at] == '<' ? 1 : 0);
    if (name[at] == ' ' && in_angled == 0) return at + 1;
  }
  return 0;
}

// PyTorch's kernels are a few templates. The operation is a functor among their arguments, or the
// function in which a lambda among them was written.
std::string operation_in(const std::string& name) {
  constexpr std::array general{"BinaryFunctor",
                               "AUnaryFunctor",
                               "BUnaryFunctor",
                               "gpu_kernel_impl",
                               "gpu_kernel_impl_nocast",
                               "opmath_symmetric_gpu_kernel_with_scalars",
                               "opmath_gpu_kernel_with_scalars",
                               "gpu_kernel_with_scalars"};
  const auto is_in_a_word = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  };
  auto at = std::ranges::find(name, '<');
  while ((at = std::find_if(at, name.end(), is_in_a_word)) != name.end()) {
    const auto end = std::find_if_not(at, name.end(), is_in_a_word);
    std::string word{at, end};
    const bool names_one =
        std::ranges::any_of(std::array{"unctor", "kernel", "Ops"},
                            [&](const char* part) { return word.find(part) != std::string::npos; });
    if (names_one && std::ranges::count(general, word) == 0) return word;
    at = end;
  }
  return "";
}

}  // namespace

std::string demangle(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  if (const auto name = try_to_demangle(symbol)) return *name;
  const auto start = name_at_start_of(symbol);
  return start ? *start + "(...)" : symbol;
}

std::string name_with_parameters(const std::string& symbol) {
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  std::string name = demangle(symbol);
  for (auto at = name.find(anonymous); at != std::string::npos; at = name.find(anonymous, at))
    name.erase(at, anonymous.size());
  return name.substr(length_of_return_type(name));
}

std::string name_without_parameters(const std::string& symbol) {
  const std::string name = name_with_parameters(symbol);
  return name.substr(0, start_of_parameters(name));
}

std::string readable_name(const std::string& symbol) {
  std::string name = name_without_parameters(symbol);
  name = name.substr(0, name.find("[abi:"));  // Numba's names have long tags.
  const std::size_t open = name.find('<');
  if (open == std::string::npos || !name.ends_with('>')) return name;
  const std::string wrapper = name.substr(0, open);
  if (wrapper == "cutlass::Kernel" || wrapper == "cutlass::Kernel2")
    return name.substr(open + 1, name.size() - open - 2);
  // Only its namespace says what such a one does, as in cuBLAS's "internal::gemvx::kernel".
  if (constexpr std::string_view plain = "::kernel"; wrapper.ends_with(plain)) {
    const std::string space = wrapper.substr(0, wrapper.size() - plain.size());
    return space.substr(space.rfind(':') + 1) + " kernel" + name.substr(open);
  }
  for (const std::string kind : {"elementwise", "reduce", "multi_tensor_apply"}) {
    if (!wrapper.starts_with("at::native::") || !wrapper.ends_with(kind + "_kernel")) continue;
    if (const std::string operation = operation_in(name); !operation.empty())
      return std::string{kind}.append(" ").append(operation);
  }
  return name;
}

std::vector<std::string> parameter_types(const std::string& symbol) {
  const std::string list =
      name_with_parameters(symbol).substr(name_without_parameters(symbol).size());
  std::vector<std::string> types;
  int depth = 0;
  for (const char letter : list) {
    if (letter == ')' || letter == '>') --depth;
    if (depth == 1 && letter == ',') {
      types.emplace_back();
    } else if (depth > 0 && !types.empty() && (letter != ' ' || !types.back().empty())) {
      types.back() += letter;
    }
    if ((letter == '(' || letter == '<') && depth++ == 0) types.emplace_back();
  }
  return types;
}

}  // namespace launchbench

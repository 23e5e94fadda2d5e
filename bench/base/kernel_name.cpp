#include "base/kernel_name.hpp"

#include <cxxabi.h>

#include <algorithm>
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

}  // namespace

std::string demangle(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  if (const auto name = try_to_demangle(symbol)) return *name;
  const auto start = name_at_start_of(symbol);
  return start ? *start + "(...)" : symbol;
}

std::string name_with_parameters(const std::string& symbol) {
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  constexpr std::string_view return_type = "void ";
  std::string name = demangle(symbol);
  for (auto at = name.find(anonymous); at != std::string::npos; at = name.find(anonymous, at))
    name.erase(at, anonymous.size());
  return name.starts_with(return_type) ? name.substr(return_type.size()) : name;
}

std::string name_without_parameters(const std::string& symbol) {
  std::string name = name_with_parameters(symbol);
  if (!name.ends_with(')')) return name;
  // Template arguments may hold brackets too, so the list is found from its end.
  int depth = 0;
  for (std::size_t at = name.size(); at-- > 0;) {
    if (name[at] == ')') ++depth;
    if (name[at] == '(' && --depth == 0) return name.substr(0, at);
  }
  return name;
}

}  // namespace launchbench

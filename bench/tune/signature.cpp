#include "tune/signature.hpp"

#include <fmt/format.h>

#include "core/demangle.hpp"
#include "core/text.hpp"
#include "tune/expression.hpp"

namespace launchbench::tune {
namespace {

bool remove_suffix(std::string& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text = std::string{trim(text.substr(0, text.size() - suffix.size()))};
  return true;
}

// Where the bracket opens that `text` ends by closing.
std::size_t opening_of_last(std::string_view text, char open) {
  int depth = 0;
  for (std::size_t at = text.size(); at-- > 0;) {
    depth += static_cast<int>(text[at] == text.back()) - static_cast<int>(text[at] == open);
    if (depth == 0) return at;
  }
  return 0;
}

std::vector<std::string> inside_last(std::string_view text, char open) {
  const std::size_t start = opening_of_last(text, open) + 1;
  return split_outside_brackets(text.substr(start, text.size() - start - 1), true);
}

// The demangler writes qualifiers after what they qualify: "float const*".
Parameter parameter_spelt(const std::string& spelling, std::size_t bytes) {
  Parameter parameter{.spelling = spelling, .bytes = bytes};
  std::string base = spelling;
  remove_suffix(base, "restrict");
  parameter.pointer = remove_suffix(base, "*");
  // A pointer to rows, "float (*) [32]", is filled as a pointer to their elements.
  if (const auto rows = base.find(" (*) ["); rows != std::string::npos) {
    base.resize(rows);
    parameter.pointer = true;
  }
  remove_suffix(base, "volatile");
  parameter.to_const = remove_suffix(base, "const");
  parameter.type = find_type(base);
  return parameter;
}

// The template arguments of the probe kernel that `variable` points to.
std::vector<std::string> probed_types(const Cubin& cubin, const std::string& variable) {
  const auto probe = cubin.pointees.find(variable);
  if (probe == cubin.pointees.end()) return {};
  return inside_last(name_without_parameters(probe->second), '<');
}

// PTX tells reals from integers, but not a pointer from a long.
void add_ptx_types(const std::string& ptx, Kernel& kernel) {
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    const auto name = ptx.find(fmt::format(" {}_param_{}", kernel.symbol, i));
    if (name == std::string::npos || name < 4) continue;
    const std::string type = ptx.substr(name - 4, 4);
    const auto bytes = kernel.parameters[i].bytes;
    if (type == ".f32") kernel.parameters[i] = parameter_spelt("float", bytes);
    if (type == ".f64") kernel.parameters[i] = parameter_spelt("double", bytes);
    if (type == ".u32" || type == ".s32") kernel.parameters[i] = parameter_spelt("int", bytes);
  }
}

}  // namespace

std::string Kernel::signature() const {
  std::vector<std::string> spellings;
  spellings.reserve(parameters.size());
  for (const Parameter& parameter : parameters) {
    spellings.push_back(parameter.spelling.empty() ? fmt::format("{} bytes", parameter.bytes)
                                                   : parameter.spelling);
  }
  return fmt::format("{}({})", name, join(spellings));
}

std::string name_without_parameters(const std::string& symbol) {
  std::string name = replace_all(demangle(symbol), "(anonymous namespace)::", "");
  if (name.ends_with(')')) name.resize(opening_of_last(name, '('));
  return std::string{trim(name.starts_with("void ") ? name.substr(5) : name)};
}

// Every name has a prefix, since the user's macros are still in force.
std::string probe_prelude() {
  return R"(
template <class... launchbench_T> __global__ void launchbench_probe() {}
template <class launchbench_T, int launchbench_is_enum> struct launchbench_parameter {};
template <class... launchbench_T> struct launchbench_list {};
template <class... launchbench_T>
__host__ __device__ launchbench_list<launchbench_parameter<launchbench_T, __is_enum(launchbench_T)>...>
launchbench_describe(void (*)(launchbench_T...));
template <class launchbench_T> struct launchbench_element { typedef launchbench_T type; };
template <class launchbench_T, decltype(sizeof(0)) launchbench_N>
struct launchbench_element<launchbench_T[launchbench_N]> : launchbench_element<launchbench_T> {};
)";
}

std::string kernel_probe(const std::string& tag, const std::string& kernel) {
  // "name(float*, int)" picks one of several overloads.
  const std::size_t list = kernel.ends_with(')') ? opening_of_last(kernel, '(') : kernel.size();
  const std::string address = list == kernel.size()
                                  ? "&" + kernel
                                  : fmt::format("static_cast<void (*){}>(&{})", kernel.substr(list),
                                                kernel.substr(0, list));
  return fmt::format(
      "#line 1 \"--{0}\"\n"
      "__device__ auto launchbench_{0} = {1}; "
      "__device__ auto launchbench_{0}_types = "
      "&launchbench_probe<decltype(launchbench_describe({1}))>;\n",
      tag, address);
}

std::string variable_probe(const std::string& tag, const std::string& variable) {
  return fmt::format(
      "#line 1 \"--set\"\n"
      "__device__ auto launchbench_{}_types = "
      "&launchbench_probe<launchbench_element<decltype({})>::type>;\n",
      tag, variable);
}

std::optional<Kernel> probed_kernel(const Cubin& cubin, const std::string& tag) {
  const auto symbol = cubin.pointees.find("launchbench_" + tag);
  const auto list = probed_types(cubin, "launchbench_" + tag + "_types");
  if (symbol == cubin.pointees.end() || !cubin.kernels.contains(symbol->second) || list.empty()) {
    return std::nullopt;
  }
  Kernel kernel{.symbol = symbol->second,
                .name = name_without_parameters(symbol->second),
                .facts = cubin.kernels.at(symbol->second)};
  const auto described = inside_last(list.front(), '<');
  for (std::size_t i = 0; i < described.size(); ++i) {
    const auto fields = inside_last(described[i], '<');
    Parameter parameter = parameter_spelt(fields.at(0), kernel.facts.parameter_bytes.at(i));
    const auto as_integer = integer_of_size(parameter.bytes);
    if (fields.at(1) == "1" && as_integer) parameter.type = Type{*as_integer};
    kernel.parameters.push_back(std::move(parameter));
  }
  return kernel;
}

std::optional<Type> probed_variable_type(const Cubin& cubin, const std::string& tag) {
  const auto types = probed_types(cubin, "launchbench_" + tag + "_types");
  return types.empty() ? std::nullopt : parameter_spelt(types.front(), 0).type;
}

Kernel kernel_from_binary(const Cubin& cubin, const std::string& symbol, const std::string& ptx) {
  Kernel kernel{
      .symbol = symbol, .name = name_without_parameters(symbol), .facts = cubin.kernels.at(symbol)};
  const std::string full = demangle(symbol);
  const auto spellings = full.ends_with(')') ? inside_last(full, '(') : std::vector<std::string>{};
  const auto& sizes = kernel.facts.parameter_bytes;
  const bool spelt = spellings.size() == sizes.size();
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    kernel.parameters.push_back(spelt ? parameter_spelt(spellings[i], sizes[i])
                                      : Parameter{.bytes = sizes[i]});
  }
  if (!spelt) add_ptx_types(ptx, kernel);
  return kernel;
}

}  // namespace launchbench::tune

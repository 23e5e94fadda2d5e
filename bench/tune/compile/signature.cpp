#include "tune/compile/signature.hpp"

#include <fmt/format.h>

#include "base/kernel_name.hpp"
#include "core/text.hpp"
#include "os/raw_reading.hpp"
#include "tune/compile/marker.hpp"
#include "tune/compile/probes.hpp"
#include "tune/job/expression.hpp"

namespace launchbench::tune {
namespace {

constexpr const char* long_type = "a type with a long name";

bool remove_suffix(std::string& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text = std::string{trim(text.substr(0, text.size() - suffix.size()))};
  return true;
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

// The type of each probe that `variable` points to.
std::vector<std::string> probed_types(const Cubin& cubin, const std::string& variable) {
  std::vector<std::string> types;
  if (!cubin.pointees.contains(variable)) return types;
  for (const auto& [offset, symbol] : cubin.pointees.at(variable)) {
    const std::string name = name_without_parameters(symbol);
    types.push_back(name.ends_with('>') ? inside_last(name, '<').at(0) : long_type);
  }
  return types;
}

std::optional<Type> type_of(const ProbedMember& member) {
  const auto bytes = static_cast<std::size_t>(member.bytes);
  switch (member.kind) {
    case ProbedMember::boolean: return Type{Scalar::b8};
    case ProbedMember::signed_integer: return find_type(fmt::format("int{}", 8 * bytes));
    case ProbedMember::unsigned_integer: return find_type(fmt::format("uint{}", 8 * bytes));
    case ProbedMember::real: return find_type(fmt::format("float{}", 8 * bytes));
    case ProbedMember::half: return Type{Scalar::f16};
    case ProbedMember::bfloat16: return Type{Scalar::bf16};
    default: return std::nullopt;
  }
}

std::optional<std::vector<Member>> probed_members(const Cubin& cubin, const std::string& variable) {
  const auto probe = cubin.probe_contents.find(variable);
  if (probe == cubin.probe_contents.end()) return std::nullopt;
  const std::string& table = probe->second;
  const auto count = table.empty() ? 0 : read_at<std::int64_t>(table, 0);
  if (count < 0) return std::nullopt;
  std::vector<Member> members;
  for (std::size_t i = 0; i < static_cast<std::size_t>(count); ++i) {
    const auto probed = read_at<ProbedMember>(table, sizeof count + i * sizeof(ProbedMember));
    members.push_back({.offset = static_cast<std::size_t>(probed.offset),
                       .pointer = (probed.flags & is_pointer) != 0,
                       .to_const = (probed.flags & points_to_const) != 0,
                       .type = type_of(probed)});
  }
  return members;
}

// Empty unless every name could be followed down to its scalars.
std::vector<std::vector<Member>> probed_names(const Cubin& cubin, const std::string& probe,
                                              std::size_t parameter) {
  std::vector<std::vector<Member>> named;
  while (true) {
    const std::string suffix = fmt::format("{}_{}", parameter, named.size());
    const auto offset = cubin.probe_contents.find(fmt::format("{}_offset{}", probe, suffix));
    if (offset == cubin.probe_contents.end()) return named;
    auto members = probed_members(cubin, fmt::format("{}_members{}", probe, suffix));
    if (!members) return {};
    for (Member& member : *members)
      member.offset += offset->second.empty() ? 0 : read_at<std::size_t>(offset->second, 0);
    named.push_back(std::move(*members));
  }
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

std::optional<Kernel> with_probed_parameters(const Cubin& cubin, const std::string& tag,
                                             const std::optional<std::string>& marked) {
  const std::string variable = std::string{probe_prefix} + tag;
  const auto types = probed_types(cubin, variable + "_types");
  if (!marked || types.empty()) return std::nullopt;
  const std::string& symbol = *marked;
  Kernel kernel{
      .symbol = symbol, .name = name_without_parameters(symbol), .facts = cubin.kernels.at(symbol)};
  // The flags follow the addresses, of which the last only marks the end.
  const std::string flags =
      cubin.probe_contents.at(variable + "_types").substr(types.size() * sizeof(void*));
  for (std::size_t i = 0; i + 1 < types.size(); ++i) {
    Parameter parameter = parameter_spelt(types[i], kernel.facts.parameter_bytes.at(i));
    parameter.pointer = parameter.pointer || (flags.at(i) & is_pointer) != 0;
    parameter.to_const = parameter.to_const || (flags.at(i) & points_to_const) != 0;
    const auto as_integer = integer_of_size(parameter.bytes);
    if ((flags.at(i) & is_enum) != 0 && as_integer) parameter.type = Type{*as_integer};
    if (!parameter.pointer && !parameter.type)
      parameter.members = probed_members(cubin, fmt::format("{}_members{}", variable, i));
    parameter.named = probed_names(cubin, variable, i);
    kernel.parameters.push_back(std::move(parameter));
  }
  return kernel;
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

std::optional<Kernel> probed_kernel(const Cubin& cubin, const std::string& tag) {
  return with_probed_parameters(cubin, tag, marked_kernel(cubin, tag));
}

std::optional<Kernel> probed_entry(const Cubin& cubin, const std::string& tag,
                                   const std::string& name, const std::string& symbol) {
  const auto twin = with_probed_parameters(cubin, tag, marked_twin(cubin, tag));
  if (!twin) return std::nullopt;
  Kernel entry{
      .symbol = symbol,
      .name = name.substr(0, name.ends_with(')') ? opening_of_last(name, '(') : name.size()),
      .parameters = twin->parameters};
  for (Parameter& parameter : entry.parameters) {
    if (parameter.spelling == "CUstream_st*")
      parameter = {.spelling = "cudaStream_t", .bytes = parameter.bytes, .is_supplied = true};
    if (parameter.spelling == "cublasContext*")
      parameter = {.spelling = "cublasHandle_t", .bytes = parameter.bytes, .is_supplied = true};
  }
  return entry;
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
  const bool spelt = spellings.size() == sizes.size() && !full.ends_with("(...)");
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    kernel.parameters.push_back(spelt ? parameter_spelt(spellings[i], sizes[i])
                                      : Parameter{.bytes = sizes[i]});
  }
  if (!spelt) add_ptx_types(ptx, kernel);
  return kernel;
}

}  // namespace launchbench::tune

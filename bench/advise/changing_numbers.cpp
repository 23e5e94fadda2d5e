#include "advise/changing_numbers.hpp"

#include <algorithm>
#include <set>

#include "advise/framework.hpp"
#include "base/kernel_name.hpp"
#include "core/text.hpp"

namespace launchbench::advise {
namespace {

// Which bytes of a parameter are surely numbers.
enum class Numbers : std::uint8_t { none, plain, whole_struct, second_half };

// PyTorch passes a Python number in a functor or a lambda.
Numbers numbers_in(const std::string& type) {
  static const std::set<std::string, std::less<>> plain{
      "bool",  "char",         "signed char", "unsigned char", "short",     "unsigned short",
      "int",   "unsigned int", "long",        "unsigned long", "long long", "unsigned long long",
      "float", "double",       "__half",      "__nv_bfloat16"};
  if (plain.contains(type)) return Numbers::plain;
  if (!type.starts_with("at::native::")) return Numbers::none;
  const std::string name = type.substr(0, type.find('<'));
  if (name.ends_with("UnaryFunctor")) return Numbers::second_half;
  const bool holds_only_numbers = contains(name, "CUDAFunctor") || name.ends_with("FillFunctor") ||
                                  (type.ends_with('}') && !contains(name, "gpu_kernel"));
  return holds_only_numbers ? Numbers::whole_struct : Numbers::none;
}

bool differs(const std::vector<std::uint32_t>& before, const std::vector<std::uint32_t>& now,
             std::size_t index) {
  return index < std::min(before.size(), now.size()) && before[index] != now[index];
}

}  // namespace

std::optional<std::size_t> changed_number(const std::string& symbol, const timeline::Detail& before,
                                          const timeline::Detail& now) {
  if (before.scalars == now.scalars) return std::nullopt;
  const std::vector<std::string> types = parameter_types(symbol);
  for (std::size_t i = 0; i < now.scalars.size(); ++i) {
    if (!differs(before.scalars, now.scalars, i)) continue;
    // A symbol that has no types is taken to have no small structs.
    if (types.empty()) return i + 1;
    const Numbers numbers = i < types.size() ? numbers_in(types[i]) : Numbers::none;
    // An empty struct has one byte of padding, and no halves.
    const bool is_empty = i >= now.second_halves.size() || now.second_halves[i] == 0;
    if (numbers == Numbers::plain || (numbers == Numbers::whole_struct && !is_empty)) return i + 1;
    if (numbers == Numbers::second_half && differs(before.second_halves, now.second_halves, i))
      return i + 1;
  }
  return std::nullopt;
}

bool passes_the_steps_numbers(const Operation& operation, const std::string& library_file) {
  return is_an_optimiser(library_file) && contains(operation.kernel, "ScalarListMetadata");
}

}  // namespace launchbench::advise

#include "advise/changing_numbers.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "advise/framework.hpp"
#include "base/kernel_name.hpp"
#include "core/text.hpp"

namespace launchbench::advise {
namespace {

// Which bytes of a parameter are surely numbers.
enum class Numbers : std::uint8_t { none, plain, whole_struct, second_half, captures };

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
  if (contains(name, "CUDAFunctor") || name.ends_with("FillFunctor")) return Numbers::whole_struct;
  return type.ends_with('}') ? Numbers::captures : Numbers::none;
}

std::span<const std::uint32_t> words_of(const timeline::Detail& detail, std::size_t parameter) {
  constexpr std::size_t heading = 2;
  std::span rest{detail.small_parameters};
  while (rest.size() >= heading && rest[1] <= rest.size() - heading) {
    if (rest[0] == parameter) return rest.subspan(heading, rest[1]);
    rest = rest.subspan(heading + rest[1]);
  }
  return {};
}

std::span<const std::uint32_t> numbers_among(std::span<const std::uint32_t> words,
                                             Numbers numbers) {
  // nvcc puts a pointer of the host's after a lambda's captures, and padding may lie before it.
  constexpr std::size_t after_captures = 3;
  switch (numbers) {
    case Numbers::whole_struct: return words;
    // The first half holds an empty struct.
    case Numbers::second_half: return words.subspan(words.size() / 2);
    case Numbers::captures:
      return words.first(words.size() - std::min(words.size(), after_captures));
    default: return {};
  }
}

// A lambda captures pointers too, and those move with its tensors.
bool is_an_address_at(std::span<const std::uint32_t> words, std::size_t at) {
  constexpr std::uint32_t least_upper_half = 1U << 8U;
  constexpr std::uint32_t most_upper_half = 1U << 16U;
  const std::size_t upper = at | 1U;
  return upper < words.size() && words[upper] >= least_upper_half && words[upper] < most_upper_half;
}

// Both are all of one parameter's words.
bool has_a_number_changed(std::span<const std::uint32_t> earlier,
                          std::span<const std::uint32_t> later, Numbers numbers) {
  if (earlier.size() != later.size()) return false;
  for (const std::uint32_t& word : numbers_among(earlier, numbers)) {
    const auto at = static_cast<std::size_t>(&word - earlier.data());
    const bool is_an_address = numbers == Numbers::captures && is_an_address_at(earlier, at) &&
                               is_an_address_at(later, at);
    if (word != later[at] && !is_an_address) return true;
  }
  return false;
}

}  // namespace

std::optional<std::size_t> changed_number(const std::string& symbol, const timeline::Detail& before,
                                          const timeline::Detail& now) {
  if (before.scalars == now.scalars && before.small_parameters == now.small_parameters)
    return std::nullopt;
  const std::vector<std::string> types = parameter_types(symbol);
  for (std::size_t i = 0; i < std::min(before.scalars.size(), now.scalars.size()); ++i) {
    // A symbol that has no types is taken to have no small structs.
    Numbers numbers = types.empty() ? Numbers::plain : Numbers::none;
    if (i < types.size()) numbers = numbers_in(types[i]);
    if (numbers == Numbers::plain && before.scalars[i] != now.scalars[i]) return i + 1;
    if (has_a_number_changed(words_of(before, i), words_of(now, i), numbers)) return i + 1;
  }
  return std::nullopt;
}

bool passes_the_steps_numbers(const Operation& operation, const std::string& library_file) {
  return is_an_optimiser(library_file) && contains(operation.kernel, "ScalarListMetadata");
}

}  // namespace launchbench::advise

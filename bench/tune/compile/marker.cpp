#include "tune/compile/marker.hpp"

#include <charconv>

#include "base/kernel_name.hpp"

namespace launchbench::tune {
namespace {

// What follows the kernel's symbol within its marker's.
constexpr std::string_view end_of_a_marker = "EEEvv";

std::string mangled(const std::string& name) {
  return std::to_string(name.size()) + name;
}

std::optional<std::string> kernel_starting_with(const std::string& start, const Cubin& cubin) {
  const auto kernel = cubin.kernels.lower_bound(start);
  if (kernel == cubin.kernels.end() || !kernel->first.starts_with(start)) return std::nullopt;
  return kernel->first;
}

// A symbol repeats its earlier parts as S_, S0_, S1_ and so on, in base 36.
struct BackReference {
  std::size_t number;
  std::size_t length;
};

std::optional<BackReference> back_reference_at(std::string_view text) {
  if (text.starts_with("S_")) return BackReference{0, 2};
  const std::size_t end = text.find_first_not_of("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ");
  if (!text.starts_with('S') || end == std::string_view::npos || text[end] != '_')
    return std::nullopt;
  std::size_t digits = 0;
  std::from_chars(text.data() + 1, text.data() + end, digits, 36);
  return BackReference{digits + 1, end + 1};
}

// The marker's own name is one more earlier part, so each reference within it is one higher. Gives
// how many are, or nothing if the two differ in any other way.
std::optional<std::size_t> raised_references(std::string_view symbol, std::string_view within) {
  std::size_t raised = 0;
  while (!symbol.empty() && within.starts_with(symbol.front())) {
    const auto own = back_reference_at(symbol);
    const auto other = back_reference_at(within);
    const bool is_raised = own && other && other->number == own->number + 1;
    raised += is_raised ? 1 : 0;
    symbol.remove_prefix(is_raised ? own->length : 1);
    within.remove_prefix(is_raised ? other->length : 1);
  }
  return symbol.empty() && within.empty() ? std::optional{raised} : std::nullopt;
}

}  // namespace

std::string marker_name(const std::string& tag) {
  return std::string{probe_prefix} + tag + "_marker";
}

std::optional<std::string> marked_kernel(const Cubin& cubin, const std::string& tag) {
  const std::string start = "_Z" + mangled(marker_name(tag)) + "IXadL";
  const auto marker = kernel_starting_with(start, cubin);
  if (!marker) return std::nullopt;
  std::string_view within = *marker;
  within.remove_prefix(start.size());
  within.remove_suffix(end_of_a_marker.size());

  // A name may look like a reference, and is not raised. So k<A, B, B> can pass for k<A, B, A>, but
  // with fewer that are.
  std::map<std::size_t, std::string> by_raised;
  for (const auto& [symbol, facts] : cubin.kernels) {
    if (const auto raised = raised_references(symbol, within)) by_raised[*raised] = symbol;
  }
  if (!by_raised.empty()) return by_raised.rbegin()->second;

  // An extern "C" kernel is mangled only within the marker.
  const std::string name = name_without_parameters(std::string{within});
  const std::string plain = name.substr(name.rfind(':') + 1);
  return cubin.kernels.contains(plain) ? std::optional{plain} : std::nullopt;
}

std::optional<std::string> marked_twin(const Cubin& cubin, const std::string& tag) {
  return kernel_starting_with("_Z" + mangled("launchbench_twin") + "I" + mangled(marker_name(tag)),
                              cubin);
}

}  // namespace launchbench::tune

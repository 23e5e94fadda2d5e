#include "advise/capture_commands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/kernel_name.hpp"
#include "core/text.hpp"

namespace launchbench::advise {
namespace {

constexpr std::size_t most_commands = 3;
constexpr double least_share = 0.1;

// A plain name where that picks this kernel alone. A symbol always does.
std::string pattern_for(const std::string& symbol, const timeline::Timeline& timeline) {
  const std::string qualified = name_without_parameters(symbol);
  const auto words = words_in(qualified.substr(0, qualified.find('<')));
  if (words.empty() || !is_identifier(words.back())) return symbol;
  const bool is_shared = std::ranges::any_of(timeline.operations, [&](const Operation& other) {
    return other.kernel != symbol && contains(other.kernel, words.back());
  });
  return is_shared ? symbol : words.back();
}

// Printing would turn a control character into a space, so the shell is asked to make it.
std::string on_one_line(const std::string& word) {
  if (printable(word) == word) return quoted_for_shell(word);
  std::string escaped;
  for (const char each : word) {
    const auto code = static_cast<unsigned char>(each);
    if (each == '\n') {
      escaped += "\\n";
    } else if (std::iscntrl(code) != 0 || each == '\'' || each == '\\') {
      escaped += fmt::format("\\{:03o}", code);
    } else {
      escaped += each;
    }
  }
  return "$'" + escaped + "'";
}

}  // namespace

std::string as_typed(const std::vector<std::string>& command) {
  std::vector<std::string> words(command.size());
  std::ranges::transform(command, words.begin(), on_one_line);
  return join(words, " ");
}

void print_capture_commands(const Findings& findings, const std::string& command,
                            Console& console) {
  std::size_t printed = 0;
  for (const KernelUse& use : findings.kernels) {
    const bool matters =
        &use == findings.kernels.data() || use.ns >= least_share * findings.step_ns();
    if (!matters || printed == most_commands) return;
    if (!use.launches_before) continue;
    if (printed++ == 0) console.line("To tune the costliest on its real data:", Style::dim);
    const std::string pattern = pattern_for(use.operation->kernel, *findings.timeline);
    console.line(
        printable(fmt::format("  launchbench capture --kernel {} --skip {} --out capture{} -- {}",
                              quoted_for_shell(pattern), *use.launches_before, printed, command)));
  }
}

}  // namespace launchbench::advise

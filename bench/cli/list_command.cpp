#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "cli/commands.hpp"
#include "core/text.hpp"
#include "google/runner.hpp"

namespace launchbench {
namespace {

void print_catalogue(const std::vector<Case>& cases) {
  std::cout << "# Catalogue\n\n"
               "`launchbench list --catalogue` writes this page from the declarations. "
               "`--axis NAME=VALUES` replaces\nthe values of an axis, and a combination that makes "
               "no sense is left out.\n";
  std::string suite;
  for (const Family& each : declared_families()) {
    const Declaration& family = each.declaration;
    const auto count = std::ranges::count(cases, family.name, &Case::family);
    if (count == 0) continue;
    if (const std::string own = split(family.name, '/').front(); own != suite) {
      suite = own;
      std::cout << "\n## " << suite << "\n\n| Family | Question | Axes | Timers | Cases |\n"
                << "|---|---|---|---|--:|\n";
    }
    std::vector<std::string> axes;
    for (const Axis& axis : family.axes) {
      axes.push_back(fmt::format("{}: `{}`", axis.name, replace_all(axis.values, ",", ", ")));
    }
    std::vector<std::string> timers;
    for (const Timer timer : family.timers) timers.emplace_back(to_string(timer));
    std::cout << fmt::format("| `{}` | {}{} | {} | {} | {} |\n", family.name,
                             replace_all(family.question, "|", "\\|"),
                             family.needs == Needs::host ? " (No GPU needed.)" : "",
                             join(axes, "<br>"), join(timers), count);
  }
}

}  // namespace

ExitCode list_command(const Options& options) {
  const auto cases = select_cases(declared_families(), plain_benchmark_names(), options.selection);
  if (options.catalogue) {
    print_catalogue(cases);
  } else {
    for (const Case& subject : cases) std::cout << printable(subject.name) << '\n';
  }
  return exit_ok;
}

}  // namespace launchbench

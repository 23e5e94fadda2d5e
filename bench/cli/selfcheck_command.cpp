#include "cli/shared_steps.hpp"
#include "core/text.hpp"
#include "output/table.hpp"
#include "run/selfcheck.hpp"

namespace launchbench {

ExitCode selfcheck_command(const Options& options, Executor& executor) {
  const Selfcheck result = check_timers(executor, device_number(options.device));

  Table table{{{"timer", true}, {"floor"}, {"resolution"}, {"error"}, {"verdict", true}}};
  for (const auto& [timer, check] : result.timers) {
    const bool has_figures = check.floor_ns > 0;
    const auto figure = [&](double ns) { return has_figures ? format_duration(ns) : ""; };
    table.add({std::string{to_string(timer)}, figure(check.floor_ns), figure(check.resolution_ns),
               figure(check.error_ns), check.problem.empty() ? "ok" : check.problem},
              check.problem.empty() ? Style::plain : Style::bad);
  }
  Console console = Console::standard();
  console.line("Each timer against known lengths from 0 to 1 ms", Style::bold);
  table.print(console);
  for (const Warning warning : result.warnings)
    console.paragraph(advice(warning), Style::warning, 2);
  return result.passed() ? exit_ok : exit_failed;
}

}  // namespace launchbench

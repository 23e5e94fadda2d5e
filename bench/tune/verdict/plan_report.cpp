// What `tune` prints before it measures.
#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "output/console_results.hpp"
#include "tune/verdict/report.hpp"

namespace launchbench::tune {

void print_kernel(const Experiment& experiment, Console& console) {
  const Kernel& kernel = experiment.first_variant().kernel;
  std::set<std::string> compilers;
  for (const auto& variant : experiment.variants()) compilers.insert(variant.compiler);
  compilers.erase("");
  console.paragraph(kernel.signature(), Style::bold);
  console.paragraph(
      fmt::format("{}, {} for {} (compiler: {})",
                  counted(experiment.candidates.size(), "configuration"),
                  counted(experiment.variants().size(), "variant"), experiment.architecture(),
                  join({compilers.begin(), compilers.end()})),
      Style::dim);
  if (std::ranges::count(kernel.parameters, "", &Parameter::spelling) > 0) {
    console.paragraph(
        "This file does not record every parameter's type. There, 2 is taken as an "
        "integer, 2.0 as a real and a buffer as floats, unless a prefix such as "
        "double:in[n] says otherwise.",
        Style::warning);
  }
  for (const Parameter& parameter : kernel.parameters) {
    if (parameter.pointer || parameter.type || parameter.spelling.empty() || parameter.members)
      continue;
    console.paragraph(
        fmt::format("Only the size of {} can be checked, not the types of its members.",
                    parameter.spelling),
        Style::warning);
  }
  for (const auto& warning : experiment.file_warnings()) console.paragraph(warning, Style::warning);
  for (const auto& axis : experiment.unused_axes()) {
    console.paragraph(
        fmt::format("Nothing uses the axis {0}; to make it a macro, add -D {0}.", axis),
        Style::warning);
  }
}

void print_plan(const Experiment& experiment, Console& console) {
  std::vector<Column> columns;
  for (const auto& [name, value] : experiment.candidates.front().configuration.values) {
    if (name != "grid") columns.push_back({name, true});
  }
  columns.insert(columns.end(), {{"grid"},
                                 {"shared"},
                                 {"registers", false, true},
                                 {"spills", false, true},
                                 {"plan", true},
                                 {"notes"}});
  Table table{columns};
  Footnotes footnotes;
  for (const auto& candidate : experiment.candidates) {
    const auto& variant = experiment.variants()[candidate.variant];
    const Summary row{.outcome = candidate.decided ? candidate.decided->outcome : Outcome::measured,
                      .note = candidate.decided ? candidate.decided->note : ""};
    std::vector<std::string> cells;
    for (const auto& [name, value] : candidate.configuration.values) {
      if (name != "grid") cells.push_back(value);
    }
    cells.insert(
        cells.end(),
        {format_shape(candidate.configuration.grid),
         std::to_string(candidate.configuration.shared_bytes),
         variant.error.empty() ? std::to_string(variant.kernel.facts.registers) : "",
         variant.spill_bytes >= 0 ? fmt::format("{}", variant.spill_bytes) : "",
         row.measured() ? "run" : std::string{to_string(row.outcome)}, footnotes.marks_for(row)});
    table.add(std::move(cells), style_of(row));
  }
  console.line();
  table.print(console);
  footnotes.print(console);
}

}  // namespace launchbench::tune

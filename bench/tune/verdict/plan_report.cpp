#include "tune/verdict/plan_report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/pattern.hpp"
#include "core/text.hpp"
#include "output/console_results.hpp"
#include "tune/candidates/limits.hpp"
#include "tune/job/axes.hpp"
#include "tune/verdict/axis_columns.hpp"

namespace launchbench::tune {
namespace {

void print_doubts_about(const Kernel& kernel, Console& console) {
  if (std::ranges::count(kernel.parameters, "", &Parameter::spelling) > 0) {
    console.paragraph(
        "This file does not record every parameter's type. There, 2 is taken as an "
        "integer, 2.0 as a real and a buffer as floats, unless a prefix such as "
        "double:in[n] says otherwise.",
        Style::warning);
  }
  for (const Parameter& parameter : kernel.parameters) {
    const bool is_known = parameter.pointer || parameter.type || parameter.members ||
                          parameter.is_supplied || !parameter.named.empty();
    if (is_known || parameter.spelling.empty()) continue;
    console.paragraph(
        fmt::format("Only the size of {} can be checked, not the types of its members.",
                    parameter.spelling),
        Style::warning);
  }
}

void print_idle_macros(const Preparation& prepared, const Variant& variant, Console& console) {
  const std::string owner =
      prepared.space.has_named_variants() ? "variant " + variant.name() : variant.options.file;
  for (const std::string& macro : prepared.first.idle_macros.at(&variant)) {
    console.paragraph(fmt::format("Every value of the macro {} that was compiled gives the same "
                                  "code in {}. Is its name misspelt?",
                                  macro, owner),
                      Style::warning);
  }
}

bool has_a_default_for(const SourceFile& source, const std::string& macro) {
  if (source.is_compiled() || !is_identifier(macro) || !contains(source.contents, macro))
    return false;
  const Pattern guard{R"((#\s*ifndef\s|!\s*defined[ (])[ (]*)" + macro + R"(\b)"};
  return guard.is_found_in(source.contents);
}

// The launch would follow such an axis, while the kernel kept the file's own value.
void print_macros_left_at_their_defaults(const Variant& variant, Console& console) {
  for (const std::string& axis : variant.sweep.axis_names()) {
    if (!variant.uses(axis) || variant.sweep.tells_the_compiler_of(axis)) continue;
    if (!has_a_default_for(variant.source, axis)) continue;
    console.paragraph(fmt::format("The macro {0} keeps its default in {1}, whatever the axis {0} "
                                  "is. To make it follow the axis, add -D {0}.",
                                  axis, variant.options.file),
                      Style::warning);
  }
}

std::string size_of_sweep(const SearchSpace& space, const std::vector<BoundCandidate>& planned) {
  std::set<std::pair<const Variant*, BinaryKey>> binaries;
  std::set<std::string> compilers;
  for (const BoundCandidate& candidate : planned) {
    binaries.emplace(candidate.variant, candidate.configuration.key);
    if (candidate.binary != nullptr && !candidate.binary->compiler.empty())
      compilers.insert(candidate.binary->compiler);
  }
  double combinations = 0;
  for (const auto& variant : space.variants)
    combinations += count_combinations(variant->sweep.dimensions());
  const std::string size =
      space.job.tries_only_some()
          ? fmt::format("A guided search among {:.0f} combinations,", combinations)
          : fmt::format("{}, {} {}", counted(planned.size(), "configuration"), binaries.size(),
                        binaries.size() == 1 ? "binary" : "binaries");
  return fmt::format("{} for {} (compiler: {})", size, space.target.architecture,
                     join({compilers.begin(), compilers.end()}));
}

// Its block is easily overlooked, since by default it is a swept one.
void print_reference(const Preparation& prepared, const std::vector<BoundCandidate>& planned,
                     Console& console) {
  const auto first = std::ranges::find_if(planned, &BoundCandidate::is_runnable);
  if (first == planned.end()) return;
  const std::optional<Kernel>& reference = first->binary->reference;
  if (!reference) return;
  const Launch launch = prepared.binder().reference_launch(*first);
  const auto limit = exceeded_limit(launch, reference->facts, prepared.space.target.gpu);
  console.paragraph(
      fmt::format("For the first of these, the reference {} gets block {} and grid {}{}.",
                  prepared.space.job.reference, format_shape(launch.shape.block),
                  format_shape(launch.shape.grid), limit ? ", and cannot run: " + *limit : ""),
      limit ? Style::bad : Style::plain);
}

}  // namespace

void print_kernels(const Preparation& prepared, Console& console) {
  const SearchSpace& space = prepared.space;
  for (const auto& variant : space.variants) {
    const Binary* binary = prepared.first.binaries.at(variant.get());
    if (binary == nullptr) continue;
    console.paragraph((space.has_named_variants() ? variant->name() + ": " : "") +
                          (variant == space.programs_own ? shorten(binary->kernel.signature(), 300)
                                                         : binary->kernel.signature()),
                      Style::bold);
  }
  console.paragraph(size_of_sweep(space, prepared.planned()), Style::dim);

  std::set<std::string> unused;
  bool uses_sm_count = false;
  for (const auto& variant : space.variants) {
    const Binary* binary = prepared.first.binaries.at(variant.get());
    if (binary != nullptr && !space.captured) print_doubts_about(binary->kernel, console);
    print_idle_macros(prepared, *variant, console);
    print_macros_left_at_their_defaults(*variant, console);
    uses_sm_count =
        uses_sm_count || (variant->uses(sm_count_name) && !variant->sweep.sweeps(sm_count_name));
    for (const auto& axis : variant->sweep.axis_names()) {
      if (axis != "cache" &&
          std::ranges::none_of(space.variants, [&](const auto& each) { return each->uses(axis); }))
        unused.insert(axis);
    }
  }
  for (const auto& axis : unused)
    console.paragraph(
        fmt::format("Nothing uses the axis {0}; to make it a macro, add -D {0}.", axis),
        Style::warning);
  if (const Target& target = space.target; uses_sm_count && target.is_assumed)
    console.paragraph(
        fmt::format("No GPU was asked, so sm_count is taken as {}.", target.gpu.sm_count),
        Style::warning);
}

void print_plan(const Preparation& prepared, Console& console) {
  const SearchSpace& space = prepared.space;
  const std::vector<BoundCandidate> planned = prepared.planned();
  std::vector<AxisPoint> points;
  for (const Candidate& candidate : planned) {
    AxisPoint& point = points.emplace_back(space.values_of(candidate));
    std::erase_if(point, [](const auto& value) { return value.first == "grid"; });
  }
  const AxisColumns axes{points};
  std::vector<Column> columns = axes.columns();
  columns.insert(columns.end(), {{"grid"},
                                 {"shared"},
                                 {"registers", false, true},
                                 {"spills", false, true},
                                 {"plan", true},
                                 {"notes"}});
  Table table{columns};
  Footnotes footnotes;
  for (std::size_t i = 0; i < planned.size(); ++i) {
    const BoundCandidate& candidate = planned[i];
    const Binary& binary = *candidate.binary;
    const bool is_kernel = !candidate.variant->is_entry();
    const Summary row{.outcome = candidate.decided ? candidate.decided->outcome : Outcome::measured,
                      .note = candidate.decided ? candidate.decided->note : ""};
    std::vector<std::string> cells = axes.cells(points[i]);
    cells.insert(
        cells.end(),
        {is_kernel ? format_shape(candidate.configuration.shape.grid) : "",
         is_kernel ? std::to_string(candidate.configuration.shape.shared_bytes) : "",
         is_kernel && binary.error.empty() ? std::to_string(binary.kernel.facts.registers) : "",
         binary.spill_bytes >= 0 ? fmt::format("{}", binary.spill_bytes) : "",
         row.measured() ? "run" : std::string{to_string(row.outcome)}, footnotes.marks_for(row)});
    table.add(std::move(cells), style_of(row));
  }
  console.line();
  table.print(console);
  footnotes.print(console);
  if (space.job.tries_only_some()) console.line("The search starts with these.");
  print_reference(prepared, planned, console);
}

}  // namespace launchbench::tune

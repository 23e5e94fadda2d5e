#include "tune/candidates/parsed_variant.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "tune/compile/compiler.hpp"
#include "tune/job/axes.hpp"

namespace launchbench::tune {
namespace {

void require_consistent(const VariantOptions& options, const SourceFile& source) {
  for (const auto& folder : options.includes) {
    if (!fs::is_directory(folder)) throw UsageError{fmt::format("-I {} is not a folder", folder)};
  }
  require_library_names(options.links);
  if (options.entry.empty()) return;
  if (!options.kernel.empty()) throw UsageError{"give --kernel or --entry, not both"};
  if (source.is_compiled()) throw UsageError{"--entry needs a source file"};
  const bool has_shared_bytes = shared_bytes_of(options).text != "0";
  if (!(options.grid + options.cluster).empty() || has_shared_bytes || options.cooperative) {
    throw UsageError{
        "an entry launches its own work, so --grid, --shared, --cluster and --cooperative do not "
        "apply"};
  }
}

void read_arguments(ParsedVariant& variant, const Job& job) {
  const VariantOptions& options = variant.options;
  for (const auto& text : options.symbols) {
    variant.assignments.push_back(parse_assignment(text));
    variant.assignments.back().fill.from_config = job.from_config.contains(text);
  }
  variant.arguments = parse_arguments(options.arguments);
  for (Argument& argument : variant.arguments) {
    // These may mark the places of what an entry is supplied with.
    const bool is_placeholder = argument.text == "stream" || argument.text == "handle";
    const bool is_axis = variant.sweep.example_scope().contains(argument.text);
    if (variant.is_entry() && is_placeholder && !is_axis)
      argument.items.front().expression.text = "0";
    for (Item& item : argument.items)
      item.fill.from_config = job.from_config.contains(options.arguments);
  }
}

void find_names(ParsedVariant& variant) {
  const Sweep& sweep = variant.sweep;
  const Scope& scope = sweep.example_scope();
  variant.names_in_arguments =
      sweep.with_sources(names_in(variant.arguments, variant.assignments, scope));
  variant.names_used = variant.names_in_arguments;
  variant.names_used.merge(sweep.with_sources(sweep.names_used()));
  for (const Expression& amount : {Expression{"--bytes", variant.options.bytes},
                                   Expression{"--flops", variant.options.flops}}) {
    if (!amount.text.empty()) variant.names_used.merge(sweep.with_sources(amount.names(scope)));
  }
}

bool mentions_block(const VariantOptions& options) {
  const std::string text = join({options.entry, options.arguments, join(options.defines)});
  return std::ranges::any_of(words_in(text),
                             [](const auto& word) { return root_of(word) == "block"; });
}

}  // namespace

ParsedVariant parse_variant(const VariantOptions& options, const Job& job,
                            const SweepContext& context) {
  return naming_variant(options.name, [&] {
    ParsedVariant variant{options, context, SourceFile{options.file}, Sweep{options, context}};
    require_consistent(options, variant.source);
    read_arguments(variant, job);
    find_names(variant);
    return variant;
  });
}

VariantOptions without_launch(VariantOptions options) {
  options.kernel = options.grid = options.cluster = "";
  options.shared = "";
  options.cooperative = false;
  if (!mentions_block(options)) options.block = "";
  std::erase_if(options.constraints, [](const std::string& text) {
    return std::ranges::any_of(words_in(text), [](const auto& word) {
      return root_of(word) == "block" || root_of(word) == "grid";
    });
  });
  std::erase_if(options.axes, [&](const auto& entry) {
    return name_of_axis(entry) == "grid" ||
           (name_of_axis(entry) == "block" && !mentions_block(options));
  });
  return options;
}

}  // namespace launchbench::tune

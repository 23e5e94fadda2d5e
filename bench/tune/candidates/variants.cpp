#include "tune/candidates/variants.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "tune/compile/kernel_names.hpp"
#include "tune/job/axes.hpp"

namespace launchbench::tune {
namespace {

std::shared_ptr<Variant> make_variant(const Options& options, CompileServices& services) {
  return Variant::naming(options.name,
                         [&] { return std::make_shared<Variant>(options, services); });
}

bool mentions_block(const Options& options) {
  const std::string text = join({options.entry, options.arguments, join(options.defines)});
  return std::ranges::any_of(words_in(text),
                             [](const auto& word) { return root_of(word) == "block"; });
}

// An entry inherits no launch from the kernels beside it.
Options without_launch(Options options) {
  options.kernel = options.grid = options.cluster = "";
  options.shared = "0";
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

// An axis that only other variants use would time this one many times over. Those of the problem
// stay, since they say which ranking it belongs to.
bool belongs_to_others(const std::string& name, const Variant& variant, const Variants& variants) {
  const auto any = [&](const auto& test) { return std::ranges::any_of(variants, test); };
  const Options& options = variant.options();
  const bool changes_arguments =
      find_type(variant.sweep().example_scope().at(name)) ||
      any([&](const auto& other) { return other->uses_in_arguments(name); });
  const bool is_problem =
      std::ranges::count(options.problem_axes, name) > 0 ||
      (changes_arguments && std::ranges::count(options.tunable_axes, name) == 0);
  return !variant.uses(name) && !is_problem &&
         any([&](const auto& other) { return other->uses(name); });
}

// Leaves out the axes of other variants, and the conditions on those. `variants` have no
// conditions.
Options with_its_own(const Variant& variant, std::vector<std::string> constraints,
                     const Variants& variants) {
  Options options = variant.options();
  Scope own = variant.sweep().example_scope();
  for (const auto& name : variant.sweep().axis_names()) {
    if (!belongs_to_others(name, variant, variants)) continue;
    std::erase_if(options.axes, [&](const auto& entry) { return name_of_axis(entry) == name; });
    own.erase(name);
  }
  const auto is_of_others = [&](const std::string& word) {
    return !own.contains(word) && std::ranges::any_of(variants, [&](const auto& other) {
      return other->sweep().example_scope().contains(word);
    });
  };
  std::erase_if(constraints, [&](const auto& text) {
    return std::ranges::any_of(words_in(text), is_of_others);
  });
  options.constraints = std::move(constraints);
  return options;
}

void require_consistent(const Options& options) {
  if (!options.expected.empty() && !options.reference.empty())
    throw UsageError{"give --expect or --reference, not both"};
  if (options.reference.empty() && !(options.reference_block + options.reference_grid).empty())
    throw UsageError{"--reference-block and --reference-grid need --reference"};
}

// Compiles `function` alone, with no arguments. Returns why it is not of that kind, if it is not.
std::optional<std::string> why_not(Options options, bool as_entry, CompileServices& services) {
  (as_entry ? options.entry : options.kernel) = std::exchange(options.reference, "");
  (as_entry ? options.kernel : options.entry) = "";
  options.arguments = options.bytes = options.flops = "";
  if (as_entry) options = without_launch(options);
  if (!as_entry && options.grid.empty()) options.grid = "1";
  try {
    Variant variant{options, services};
    variant.start();
    const auto example = variant.sweep().any();
    const std::string error = example ? variant.compiled(example->key).error : "";
    // Any other error is the file's, and will be met again.
    return error.starts_with("--") ? std::optional{error} : std::nullopt;
  } catch (const UsageError& error) {
    return error.what();
  }
}

bool is_host_function(const Options& options, const SourceFile& source, CompileServices& services) {
  if (source.is_compiled() || defines_kernel(source.contents, options.reference)) return false;
  return why_not(options, false, services) && !why_not(options, true, services);
}

// The first whose own text has the name, since a header may hold it too.
const Variant& owner_of(const std::string& function, const Variants& variants) {
  const auto words = words_in(function.substr(0, function.find_first_of("<(")));
  const std::string name = words.empty() ? function : words.back();
  const auto found = std::ranges::find_if(
      variants, [&](const auto& variant) { return contains(variant->source().contents, name); });
  return found == variants.end() ? *variants.front() : **found;
}

}  // namespace

Variants make_variants(const Options& options, CompileServices& services) {
  require_consistent(options);
  if (options.variants.empty()) return {make_variant(options, services)};
  Variants drafts;
  for (Options variant : options.variants) {
    variant.reference = "";
    variant.constraints = {};
    drafts.push_back(
        make_variant(variant.entry.empty() ? variant : without_launch(variant), services));
    if (drafts.back()->sweep().sweeps("variant"))
      throw UsageError{"beside [[variant]] tables, no axis can be called variant"};
  }
  Variants variants;
  for (std::size_t i = 0; i < drafts.size(); ++i)
    variants.push_back(
        make_variant(with_its_own(*drafts[i], options.variants[i].constraints, drafts), services));
  return variants;
}

std::shared_ptr<Variant> make_reference(const Options& options, Variants& variants,
                                        CompileServices& services) {
  if (options.reference.empty()) return nullptr;
  if (const auto named = std::ranges::find(variants, options.reference, &Variant::name);
      named != variants.end()) {
    if (!(options.reference_block + options.reference_grid).empty())
      throw UsageError{"--reference names a variant, which has its own block and grid"};
    return *named;
  }
  const Variant& owner = owner_of(options.reference, variants);
  Options own = owner.options();
  own.reference = options.reference;
  const bool is_host = is_host_function(own, owner.source(), services);
  if (!is_host && options.variants.empty() && !owner.is_entry()) return nullptr;
  own.reference = "";
  if (options.variants.empty()) variants.front() = make_variant(own, services);

  own.name = own.bytes = own.flops = "";
  own.entry = is_host ? options.reference : "";
  own.kernel = is_host ? "" : options.reference;
  if (is_host) own = without_launch(own);
  if (!options.reference_block.empty()) own.block = options.reference_block;
  if (!options.reference_grid.empty()) own.grid = options.reference_grid;
  if (!is_host && own.grid.empty()) {
    throw UsageError{fmt::format(
        "--reference: '{}' is no variant and no host function; a kernel needs --reference-grid",
        shorten(options.reference))};
  }
  try {
    return make_variant(own, services);
  } catch (const UsageError& error) {
    throw UsageError{std::string{"--reference: "} + error.what()};
  }
}

}  // namespace launchbench::tune

#include "tune/compile/rivals.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "tune/compile/kernel_names.hpp"
#include "tune/job/axes.hpp"

namespace launchbench::tune {
namespace {

std::shared_ptr<Rival> make_rival(const Options& options, CompileServices& services) {
  return Rival::naming(options.name, [&] { return std::make_shared<Rival>(options, services); });
}

bool mentions_block(const Options& options) {
  const std::string text =
      join({options.entry, options.arguments, join(options.defines), join(options.constraints)});
  return std::ranges::any_of(words_in(text),
                             [](const auto& word) { return root_of(word) == "block"; });
}

// An entry inherits no launch from the kernels beside it.
Options without_launch(Options options) {
  options.kernel = options.grid = options.cluster = "";
  options.shared = "0";
  options.cooperative = false;
  if (!mentions_block(options)) options.block = "";
  std::erase_if(options.axes, [&](const auto& entry) {
    return name_of_axis(entry) == "grid" ||
           (name_of_axis(entry) == "block" && !mentions_block(options));
  });
  return options;
}

// An axis that only other variants use would time this one many times over. Those of the problem
// stay, since they say which ranking it belongs to.
void drop_axes_of_others(Rivals& rivals, CompileServices& services) {
  std::vector<Options> narrowed;
  for (const auto& rival : rivals) {
    const auto own = rival->sweep().axis_names();
    std::erase_if(narrowed.emplace_back(rival->options()).axes, [&](const std::string& entry) {
      const std::string name = name_of_axis(entry);
      const auto any = [&](const auto& test) { return std::ranges::any_of(rivals, test); };
      const bool is_tunable = std::ranges::count(rival->options().tunable_axes, name) > 0;
      const bool is_problem =
          std::ranges::count(rival->options().problem_axes, name) > 0 ||
          (!is_tunable && any([&](const auto& other) { return other->uses_in_arguments(name); }));
      return std::ranges::count(own, name) > 0 && !rival->uses(name) && !is_problem &&
             any([&](const auto& other) { return other->uses(name); });
    });
  }
  for (std::size_t i = 0; i < rivals.size(); ++i) rivals[i] = make_rival(narrowed[i], services);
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
    Rival rival{options, services};
    rival.start();
    const auto example = rival.sweep().any();
    const std::string error = example ? rival.compiled(example->key).error : "";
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
const Rival& owner_of(const std::string& function, const Rivals& rivals) {
  const auto words = words_in(function.substr(0, function.find_first_of("<(")));
  const std::string name = words.empty() ? function : words.back();
  const auto found = std::ranges::find_if(
      rivals, [&](const auto& rival) { return contains(rival->source().contents, name); });
  return found == rivals.end() ? *rivals.front() : **found;
}

}  // namespace

Rivals make_rivals(const Options& options, CompileServices& services) {
  require_consistent(options);
  Rivals rivals;
  if (options.variants.empty()) rivals.push_back(make_rival(options, services));
  for (Options variant : options.variants) {
    variant.reference = "";
    const auto& rival = rivals.emplace_back(
        make_rival(variant.entry.empty() ? variant : without_launch(variant), services));
    if (rival->sweep().sweeps("variant"))
      throw UsageError{"beside [[variant]] tables, no axis can be called variant"};
  }
  if (rivals.size() > 1) drop_axes_of_others(rivals, services);
  return rivals;
}

std::shared_ptr<Rival> make_reference(const Options& options, Rivals& rivals,
                                      CompileServices& services) {
  if (options.reference.empty()) return nullptr;
  if (const auto named = std::ranges::find(rivals, options.reference, &Rival::name);
      named != rivals.end()) {
    if (!(options.reference_block + options.reference_grid).empty())
      throw UsageError{"--reference names a variant, which has its own block and grid"};
    return *named;
  }
  const Rival& owner = owner_of(options.reference, rivals);
  Options own = owner.options();
  own.reference = options.reference;
  const bool is_host = is_host_function(own, owner.source(), services);
  if (!is_host && options.variants.empty() && !owner.is_entry()) return nullptr;
  own.reference = "";
  if (options.variants.empty()) rivals.front() = make_rival(own, services);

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
    return make_rival(own, services);
  } catch (const UsageError& error) {
    throw UsageError{std::string{"--reference: "} + error.what()};
  }
}

}  // namespace launchbench::tune

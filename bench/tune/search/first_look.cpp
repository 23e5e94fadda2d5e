#include "tune/search/first_look.hpp"

#include "core/text.hpp"
#include "tune/candidates/idle_macros.hpp"

namespace launchbench::tune {
namespace {

// Up to this many are compiled before anything runs, so that any mistake is found first.
constexpr std::size_t few_binaries = 64;

bool is_about_choices(const Binary& failed) {
  return failed.error_is_its_own || contains(failed.error, "static assert") ||
         contains(failed.error, "#error");
}

// Binds more of a variant's candidates until one compiles, and refuses the file if none does.
const Binary* first_that_compiles(const Candidates& own, const SearchSpace& space,
                                  const Binder& binder, Bindings& bindings) {
  if (own.empty()) return nullptr;
  const Variant& variant = *own.front().variant;
  for (const Candidate& candidate : own) {
    if (!bindings.has(candidate)) continue;
    const Binary& binary = variant.compiled(candidate.configuration.key);
    if (binary.error.empty()) return &binary;
  }
  if (!space.job.tries_only_some()) space.start_compiling(own);
  const std::string& error = variant.compiled(own.front().configuration.key).error;
  bool depends_on_choices = false;
  for (const Candidate& candidate : own) {
    bindings.add(candidate, space, binder);
    const Binary& binary = variant.compiled(candidate.configuration.key);
    if (binary.error.empty()) return &binary;
    depends_on_choices = depends_on_choices || is_about_choices(binary) || binary.error != error;
  }
  // A guided search has seen only a few, and may yet find some that compile.
  const bool may_find_more =
      space.job.tries_only_some() && depends_on_choices && !error.starts_with("--");
  if (!may_find_more) naming_variant(variant.name(), [&] { variant.source.refuse(error); });
  return nullptr;
}

// `binary` is the first variant's, if any has compiled.
std::string family_of(const SearchSpace& space, const Binary* binary) {
  if (space.captured) {
    const std::string& name = space.captured->kernel().name;
    return "tune/" + replace_all(shorten(name.substr(0, name.find('<'))), " ", "_");
  }
  const Variant& variant = *space.variants.front();
  const std::string& written = variant.is_entry() ? variant.options.entry : variant.options.kernel;
  const std::string name = binary != nullptr ? binary->kernel.name : written;
  const bool is_one_function = !space.has_named_variants() && !name.empty() &&
                               !variant.sweep.example_scope().contains(written);
  if (is_one_function) return "tune/" + name.substr(0, name.find('<'));
  const fs::path file = space.has_named_variants() ? space.job.config : variant.options.file;
  return "tune/" + replace_all(file.stem(), " ", "_");
}

}  // namespace

Candidates first_to_bind(const SearchSpace& space, const Schedules& schedules) {
  Candidates all = candidates_so_far(space, schedules);
  std::set<std::pair<const Variant*, BinaryKey>> binaries;
  for (const Candidate& candidate : all) {
    if (binaries.size() <= few_binaries)
      binaries.emplace(candidate.variant, candidate.configuration.key);
  }
  if (binaries.size() <= few_binaries || space.job.dry_run) return all;
  // Each variant has some, so that a mistake in any of them is found.
  Candidates first = schedules.front()->upcoming();
  std::map<const Variant*, std::size_t> counts;
  for (const Candidate& candidate : first) ++counts[candidate.variant];
  for (const Candidate& candidate : all) {
    if (counts[candidate.variant]++ < 2) first.push_back(candidate);
  }
  return first;
}

FirstLook look_at(const Candidates& first, const SearchSpace& space, const Schedules& schedules,
                  const Binder& binder) {
  FirstLook look;
  if (space.reference) look.reference_digest = binder.bind_reference(0).binary->digest;
  for (const Candidate& candidate : first) look.bindings.add(candidate, space, binder);

  const Candidates all = candidates_so_far(space, schedules);
  for (const auto& variant : space.variants) {
    Candidates own = all;
    std::erase_if(own, [&](const Candidate& each) { return each.variant != variant.get(); });
    look.binaries[variant.get()] = first_that_compiles(own, space, binder, look.bindings);
  }
  const std::vector<BoundCandidate> kept = look.bindings.of(all);
  if (!space.job.tries_only_some() && kept.empty())
    throw UsageError{"--where leaves no configuration"};
  look.family = family_of(space, look.binaries.at(space.variants.front().get()));
  for (const auto& variant : space.variants)
    look.idle_macros[variant.get()] = find_idle_macros(*variant, kept, space.job.tries_only_some());
  return look;
}

}  // namespace launchbench::tune

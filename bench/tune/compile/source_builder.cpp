#include "tune/compile/source_builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/kernel_name.hpp"
#include "core/text.hpp"
#include "os/errors.hpp"
#include "tune/compile/blame.hpp"
#include "tune/compile/kernel_names.hpp"

namespace launchbench::tune {
namespace {

// Macros go into the text, since nvcc would pass them to a shell.
std::string defines_for(const BinaryKey& key) {
  std::string lines = "#line 1 \"-D\"\n";
  for (const auto& [name, value] : key.defines)
    lines += fmt::format("#define {} {}\n\n", name, value);
  return lines;
}

Cubin cubin_of(const Compilation& unit) {
  return read_cubin(read_file(unit.cubin, max_code_bytes));
}

std::vector<KernelResources> resources_in(const Cubin& cubin, const std::string& log) {
  std::vector<KernelResources> kernels;
  for (const auto& [symbol, facts] : cubin.kernels)
    kernels.push_back({demangle(symbol), facts.registers, spill_bytes_in(log, symbol)});
  return kernels;
}

}  // namespace

SourceBuilder::SourceBuilder(const SourceFile& source, Questions questions,
                             CompilerSettings settings, fs::path scratch)
    : source_{source},
      file_{source.path.string()},
      questions_{std::move(questions)},
      settings_{std::move(settings)},
      scratch_{std::move(scratch)} {}

fs::path SourceBuilder::new_folder() {
  return scratch_ / fmt::format("unit{}", folders_made_++);
}

ProbePlace SourceBuilder::place_of(std::size_t member) const {
  return {questions_.is_entry ? "entry" : "kernel", member};
}

std::string SourceBuilder::plain_unit_for(const BinaryKey& key) const {
  const std::string quoted = replace_all(replace_all(printable(file_), "\\", "\\\\"), "\"", "\\\"");
  return fmt::format("{}#line 1 \"{}\"\n{}\n\n", defines_for(key), quoted, source_.contents);
}

std::string SourceBuilder::unit_for(const std::vector<BinaryKey>& keys, bool probes_members) const {
  std::string unit = plain_unit_for(keys.front()) + "#line 1 \"launchbench\"\n" + probe_prelude();
  if (questions_.is_entry) unit += entry_prelude(questions_.variables);
  std::vector<std::string> tags;
  for (std::size_t member = 0; member < keys.size(); ++member) {
    const BinaryKey& key = keys[member];
    unit += (questions_.is_entry ? entry_probe : kernel_probe)(place_of(member), key.function);
    if (!key.reference.empty()) unit += kernel_probe({"reference", member}, key.reference);
    tags.push_back(place_of(member).tag());
  }
  for (std::size_t i = 0; i < questions_.variables.size(); ++i)
    unit += variable_probe(fmt::format("set{}", i), questions_.variables[i]);
  // Defining each macro again makes the compiler complain if the file has changed it.
  unit += defines_for(keys.front());
  return probes_members ? unit + members_probe(tags, questions_.braced) : unit;
}

// The text comes after the toolkit's own headers, too late for the macros that those read.
CompilerSettings SourceBuilder::settings_for(const BinaryKey& key) const {
  CompilerSettings settings = settings_;
  settings.flags = key.flags;
  for (const auto& [name, value] : key.defines) {
    const bool for_headers = name == "NDEBUG" || name.starts_with('_') || name.starts_with("CUDA_");
    if (for_headers && is_identifier("_" + value))
      settings.flags.push_back(fmt::format("-D{}={}", name, value));
  }
  return settings;
}

Compilation SourceBuilder::compile_plain(const BinaryKey& key) {
  return compile_source(plain_unit_for(key), settings_for(key), new_folder());
}

std::string SourceBuilder::only_kernel_in(const Compilation& plain) const {
  if (plain.cubin.empty()) source_.refuse(errors_in(plain.log));
  return only_kernel(find_kernels(cubin_of(plain), source_.contents), file_);
}

Compilation SourceBuilder::compile_together(const std::vector<BinaryKey>& keys) {
  const auto compile = questions_.is_entry ? compile_library : compile_source;
  const CompilerSettings settings = settings_for(keys.front());
  Compilation unit = compile(unit_for(keys, true), settings, new_folder());
  if (unit.cubin.empty() && errors_in(unit.log).starts_with(members_probe_error))
    unit = compile(unit_for(keys, false), settings, new_folder());
  require_no_redefinition(keys.front(), unit.log);
  return unit;
}

std::optional<Compilation> SourceBuilder::failure_of_the_file(const BinaryKey& key) {
  const auto compile = questions_.is_entry ? compile_library : compile_source;
  Compilation plain = compile(plain_unit_for(key), settings_for(key), new_folder());
  if (!plain.cubin.empty() || each_error_in(plain.log).empty()) return std::nullopt;
  return plain;
}

std::vector<Built> SourceBuilder::build(const std::vector<BinaryKey>& keys) {
  bool file_compiles = false;
  std::vector<Built> built(keys.size());
  std::vector<std::vector<std::size_t>> groups{std::vector<std::size_t>(keys.size())};
  std::iota(groups.front().begin(), groups.front().end(), 0);
  while (!groups.empty()) {
    const std::vector<std::size_t> group = std::move(groups.back());
    groups.pop_back();
    std::vector<BinaryKey> together;
    for (const std::size_t index : group) together.push_back(keys[index]);
    const Compilation unit = compile_together(together);
    if (unit.cubin.empty() && !unit.timed_out && !file_compiles &&
        may_be_the_files_fault(unit.log, together)) {
      if (const auto failure = failure_of_the_file(together.front()))
        return std::vector<Built>(keys.size(), {.unit = *failure});
      file_compiles = true;
    }
    const auto blamed =
        unit.cubin.empty() ? blame(unit.log, together) : std::map<std::size_t, std::string>{};

    std::vector<std::size_t> left;
    for (std::size_t member = 0; member < group.size(); ++member) {
      if (blamed.contains(member)) {
        built[group[member]] = {
            .unit = {.log = blamed.at(member), .dependencies = unit.dependencies},
            .error_is_its_own = true};
      } else if (!unit.cubin.empty() || group.size() == 1) {
        built[group[member]] = {unit, member};
      } else {
        left.push_back(group[member]);
      }
    }
    if (left.size() == group.size()) {
      // The log names nobody, so each half is tried apart.
      const auto middle = left.begin() + std::ssize(left) / 2;
      groups.emplace_back(middle, left.end());
      left.erase(middle, left.end());
    }
    if (!left.empty()) groups.push_back(std::move(left));
  }
  return built;
}

Binary SourceBuilder::describe(const BinaryKey& key, const Built& built) {
  const Compilation& unit = built.unit;
  if (unit.cubin.empty()) {
    const std::string errors = errors_in(unit.log);
    if (errors.starts_with("--") && !questions_.is_entry) check_names_once(key);
    return {.error = errors.empty() ? "the compiler failed without a word" : errors,
            .error_is_its_own = built.error_is_its_own};
  }
  const Cubin cubin = cubin_of(unit);
  const ProbePlace place = place_of(built.member);
  const auto function = questions_.is_entry
                            ? probed_entry(cubin, place.tag(), key.function, entry_symbol(place))
                            : probed_kernel(cubin, place.tag());
  Binary binary{.compiler = unit.compiler,
                .code = questions_.is_entry ? unit.library : unit.cubin,
                .cubin = unit.cubin,
                .architecture = cubin.architecture,
                .reference = probed_kernel(cubin, ProbePlace{"reference", built.member}.tag()),
                .writable_variables = cubin.writable_variables,
                .variable_bytes = cubin.variable_bytes};
  if (!function || (!key.reference.empty() && !binary.reference)) {
    check_names_once(key);
    throw UsageError{shorten(function ? key.reference : key.function) +
                     " is not a __global__ function"};
  }
  binary.kernel = *function;
  binary.spill_bytes = spill_bytes_in(unit.log, function->symbol);
  if (questions_.is_entry) binary.kernels_of_entry = resources_in(cubin, unit.log);
  for (std::size_t i = 0; i < questions_.variables.size(); ++i) {
    const std::string& name = questions_.variables[i];
    Variable& variable = binary.variables[name] = variable_in(cubin, name, file_);
    variable.type = probed_variable_type(cubin, fmt::format("set{}", i));
  }
  return binary;
}

// The file's own definition would win, and every binary would be the same kernel.
void SourceBuilder::require_no_redefinition(const BinaryKey& key, const std::string& log) const {
  for (const auto& [name, value] : key.defines) {
    if (!undefines_before_use(source_.contents, name)) continue;
    throw UsageError{
        fmt::format("{0} has #undef {1} before it uses {1}, which overrides -D {1}", file_, name)};
  }
  for (const auto& line : split(log, '\n')) {
    const auto words = words_in(line);
    for (const auto& [name, value] : key.defines) {
      if (!contains(line, "redefin") || std::ranges::count(words, name) == 0) continue;
      throw UsageError{
          fmt::format("{0} defines {1} itself, which overrides -D {1}; put its #define "
                      "within #ifndef {1}\n{2}",
                      file_, name, shorten(line, 300))};
    }
  }
}

void SourceBuilder::check_names_once(const BinaryKey& key) {
  const std::scoped_lock lock{checking_};
  if (!names_checked_)
    names_checked_ = std::async(std::launch::deferred, [this, key] { check_names(key); });
  names_checked_->get();
}

void SourceBuilder::check_names(const BinaryKey& key) {
  const Compilation plain = compile_plain(key);
  if (plain.cubin.empty()) return;
  const Cubin cubin = cubin_of(plain);
  const auto found = find_kernels(cubin, source_.contents);
  for (const auto& name : {key.function, key.reference}) {
    // A template in a header is in neither list, so its own error says more.
    if (!name.empty() && !(contains(name, "<") && found.empty()))
      require_nameable(found, name, file_);
  }
  for (const auto& name : questions_.variables) variable_in(cubin, name, file_);
}

}  // namespace launchbench::tune

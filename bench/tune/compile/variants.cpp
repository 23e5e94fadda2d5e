#include "tune/compile/variants.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>
#include <thread>

#include "core/text.hpp"
#include "os/errors.hpp"
#include "tune/compile/kernel_names.hpp"

namespace launchbench::tune {
namespace {

constexpr std::size_t max_cubin_bytes = std::size_t{1} << 30U;

Variable variable_in(const Cubin& cubin, const std::string& name, const std::string& file) {
  std::vector<std::string> known;
  for (const auto& [symbol, bytes] : cubin.variable_bytes) {
    const std::string own = name_without_parameters(symbol);
    // A variable with internal linkage may be mangled into a namespace of the compiler's.
    if (own == name || (own.starts_with("_INTERNAL_") && own.ends_with("::" + name))) {
      return {symbol, bytes};
    }
    if (is_identifier(own.substr(0, 1)) && !own.starts_with("launchbench_")) known.push_back(own);
  }
  throw UsageError{fmt::format("--set: {} has no device variable '{}'; it has: {}", file,
                               shorten(name), known.empty() ? "none" : join(known))};
}

// Compiles C++ variants, and explains a failure that a name on the command line caused.
class SourceBuilder {
 public:
  SourceBuilder(const fs::path& path, const std::string& text, const Questions& questions,
                const CompilerSettings& settings, const fs::path& scratch)
      : file_{path.string()},
        text_{text},
        variables_{questions.variables},
        members_probe_{members_probe(questions.braced)},
        settings_{settings},
        scratch_{scratch} {}

  std::string only_kernel_in(const VariantKey& key) const {
    if (const auto evident = evident_kernel(text_)) return *evident;
    const Compilation plain = compile_source(unit_for(key), settings_, scratch_ / "discovery");
    if (plain.cubin.empty()) refuse(errors_in(plain.log));
    return only_kernel(find_kernels(read_cubin(read_file(plain.cubin, max_cubin_bytes)), text_),
                       file_);
  }

  Variant build(const VariantKey& key, std::size_t index) {
    std::string unit = unit_for(key) + probe_prelude() + kernel_probe("kernel", key.kernel);
    if (!key.reference.empty()) unit += kernel_probe("reference", key.reference);
    for (std::size_t i = 0; i < variables_.size(); ++i) {
      unit += variable_probe(fmt::format("set{}", i), variables_[i]);
    }
    // Defining each macro again makes the compiler complain if the file has changed it.
    unit += defines_for(key);
    const fs::path folder = scratch_ / fmt::format("variant{}", index);
    Compilation built = compile_source(unit + members_probe_, settings_for(key), folder);
    if (built.cubin.empty() && !members_probe_.empty() &&
        errors_in(built.log).starts_with(members_probe_file)) {
      built = compile_source(unit, settings_for(key), folder.string() + "-without-members");
    }
    require_no_redefinition(key, built.log);
    if (built.cubin.empty()) {
      const std::string errors = errors_in(built.log);
      if (errors.starts_with("--")) check_names_once(key);
      return {.error = errors};
    }
    const Cubin cubin = read_cubin(read_file(built.cubin, max_cubin_bytes));
    const auto kernel = probed_kernel(cubin, "kernel");
    Variant variant{.compiler = built.compiler,
                    .cubin = built.cubin,
                    .architecture = cubin.architecture,
                    .reference = probed_kernel(cubin, "reference")};
    if (!kernel || (!key.reference.empty() && !variant.reference)) {
      check_names_once(key);
      throw UsageError{shorten(kernel ? key.reference : key.kernel) +
                       " is not a __global__ function"};
    }
    variant.kernel = *kernel;
    variant.writable_variables = cubin.writable_variables;
    variant.spill_bytes = spill_bytes_in(built.log, kernel->symbol);
    for (std::size_t i = 0; i < variables_.size(); ++i) {
      Variable& variable = variant.variables[variables_[i]] =
          variable_in(cubin, variables_[i], file_);
      variable.type = probed_variable_type(cubin, fmt::format("set{}", i));
    }
    return variant;
  }

  [[noreturn]] void refuse(const std::string& errors) const {
    throw UsageError{fmt::format("{} does not compile:\n{}", file_, errors)};
  }

 private:
  // Macros go into the text, since nvcc would pass them to a shell.
  [[nodiscard]] static std::string defines_for(const VariantKey& key) {
    std::string lines = "#line 1 \"-D\"\n";
    for (const auto& [name, value] : key.defines)
      lines += fmt::format("#define {} {}\n\n", name, value);
    return lines;
  }

  [[nodiscard]] std::string unit_for(const VariantKey& key) const {
    const std::string quoted =
        replace_all(replace_all(printable(file_), "\\", "\\\\"), "\"", "\\\"");
    return fmt::format("{}#line 1 \"{}\"\n{}\n\n", defines_for(key), quoted, text_);
  }

  // The text comes after the toolkit's own headers, too late for the macros that those read.
  [[nodiscard]] CompilerSettings settings_for(const VariantKey& key) const {
    CompilerSettings settings = settings_;
    for (const auto& [name, value] : key.defines) {
      const bool for_headers =
          name == "NDEBUG" || name.starts_with('_') || name.starts_with("CUDA_");
      if (for_headers && is_identifier("_" + value))
        settings.flags.push_back(fmt::format("-D{}={}", name, value));
    }
    return settings;
  }

  // The file's own definition would win, and every variant would be the same kernel.
  void require_no_redefinition(const VariantKey& key, const std::string& log) const {
    for (const auto& [name, value] : key.defines) {
      if (!undefines_before_use(text_, name)) continue;
      throw UsageError{fmt::format("{0} has #undef {1} before it uses {1}, which overrides -D {1}",
                                   file_, name)};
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

  void check_names_once(const VariantKey& key) {
    const std::scoped_lock lock{checking_};
    if (!names_checked_) {
      names_checked_ = std::async(std::launch::deferred, [this, key] { check_names(key); });
    }
    names_checked_->get();
  }

  void check_names(const VariantKey& key) const {
    const Compilation plain = compile_source(unit_for(key), settings_, scratch_ / "names");
    if (plain.cubin.empty()) return;
    const Cubin cubin = read_cubin(read_file(plain.cubin, max_cubin_bytes));
    const auto found = find_kernels(cubin, text_);
    for (const auto& name : {key.kernel, key.reference}) {
      // A template in a header is in neither list, so its own error says more.
      if (!name.empty() && !(contains(name, "<") && found.empty()))
        require_nameable(found, name, file_);
    }
    for (const auto& name : variables_) variable_in(cubin, name, file_);
  }

  std::string file_;
  const std::string& text_;
  const std::vector<std::string>& variables_;
  std::string members_probe_;
  const CompilerSettings& settings_;
  const fs::path& scratch_;
  std::mutex checking_;
  std::optional<std::shared_future<void>> names_checked_;
};

template <class Task>
void in_parallel(std::size_t count, const Task& task) {
  std::atomic<std::size_t> next{0};
  const auto work = [&] {
    try {
      for (std::size_t index = next++; index < count; index = next++) task(index);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> threads(
      std::clamp<std::size_t>(std::thread::hardware_concurrency(), 1, count));
  for (auto& thread : threads) thread = std::async(std::launch::async, work);
  for (auto& thread : threads) thread.get();
}

std::vector<Variant> from_binary(const fs::path& path, const Compilation& built,
                                 const std::string& ptx, const std::vector<VariantKey>& keys,
                                 const std::vector<std::string>& variables) {
  Cubin cubin;
  try {
    cubin = read_cubin(read_file(built.cubin, max_cubin_bytes));
  } catch (const UsageError& error) {
    throw UsageError{fmt::format("cannot use {}: {}", path.string(), error.what())};
  }
  const auto found = find_kernels(cubin, "");
  const auto kernel_named = [&](const std::string& name) {
    return kernel_from_binary(cubin, symbol_named(found, name, path), ptx);
  };
  std::vector<Variant> variants;
  for (const VariantKey& key : keys) {
    if (!key.defines.empty())
      throw UsageError{"-D has no effect on a file that is already compiled"};
    Variant& variant = variants.emplace_back(Variant{.compiler = built.compiler,
                                                     .cubin = built.cubin,
                                                     .architecture = cubin.architecture,
                                                     .kernel = kernel_named(key.kernel)});
    variant.writable_variables = cubin.writable_variables;
    if (!key.reference.empty()) variant.reference = kernel_named(key.reference);
    variant.spill_bytes = spill_bytes_in(built.log, variant.kernel.symbol);
    for (const auto& name : variables) variant.variables[name] = variable_in(cubin, name, path);
  }
  return variants;
}

}  // namespace

SourceFile::SourceFile(fs::path path)
    : path_{std::move(path)}, contents_{read_file(path_, max_source_bytes)} {
  if (path_.extension() == ".cubin") return;
  if (contents_.starts_with("\xEF\xBB\xBF")) contents_.erase(0, 3);
  if (contents_.starts_with("\xFF\xFE") || contents_.starts_with("\xFE\xFF")) {
    throw UsageError{path_.string() + " is UTF-16, which no CUDA compiler reads; save it as UTF-8"};
  }
  // NVRTC ends the PTX that it returns with a NUL, and programs save it as it is.
  if (path_.extension() == ".ptx" && contents_.ends_with('\0')) contents_.pop_back();
  if (trim(contents_).empty()) throw UsageError{path_.string() + " is empty"};
  if (contains(contents_, {"\0", 1})) {
    throw UsageError{path_.string() + " is a binary file; tune takes CUDA source, .ptx and .cubin"};
  }
}

std::vector<Variant> SourceFile::compile(std::vector<VariantKey> keys, const Questions& questions,
                                         const CompilerSettings& settings,
                                         const fs::path& scratch) const {
  const auto& variables = questions.variables;
  if (keys.size() > max_variants) {
    throw UsageError{
        fmt::format("that needs {} compilations, and the limit is {}", keys.size(), max_variants)};
  }
  if (path_.extension() == ".cubin") {
    write_file(scratch / "given.cubin", contents_);
    return from_binary(path_, {.compiler = "none", .cubin = scratch / "given.cubin"}, "", keys,
                       variables);
  }
  SourceBuilder builder{path_, contents_, questions, settings, scratch};
  if (path_.extension() == ".ptx") {
    const Compilation built = compile_ptx(contents_, settings, scratch / "ptx");
    if (built.cubin.empty()) builder.refuse(errors_in(built.log));
    return from_binary(path_, built, contents_, keys, variables);
  }

  if (keys.front().kernel.empty()) {
    const std::string name = builder.only_kernel_in(keys.front());
    for (VariantKey& key : keys) key.kernel = name;
  }
  std::vector<Variant> variants(keys.size());
  in_parallel(keys.size(), [&](std::size_t i) { variants[i] = builder.build(keys[i], i); });
  if (std::ranges::none_of(variants,
                           [](const Variant& variant) { return variant.error.empty(); })) {
    builder.refuse(variants.front().error);
  }
  return variants;
}

}  // namespace launchbench::tune

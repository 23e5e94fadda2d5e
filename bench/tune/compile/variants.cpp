#include "tune/compile/variants.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/digest.hpp"
#include "core/text.hpp"
#include "os/errors.hpp"
#include "os/interrupt.hpp"
#include "tune/compile/kernel_names.hpp"

namespace launchbench::tune {
namespace {

// Reading the headers takes as long as a few kernels, so more than this gain little.
constexpr std::size_t most_in_one_unit = 16;
constexpr std::chrono::milliseconds poll_slice{50};

}  // namespace

Variants::Variants(SourceFile source, const Questions& questions, const CompilerSettings& settings,
                   CompileServices& services)
    : source_{std::move(source)},
      questions_{questions},
      settings_{settings},
      services_{services},
      folder_{services.new_folder()},
      builder_{source_, questions, settings, folder_},
      inputs_{source_.is_compiled() ? "" : source_.contents, settings} {}

VariantKey Variants::with_function(VariantKey key) {
  if (!key.function.empty() || source_.is_compiled()) return key;
  if (only_kernel_.empty()) only_kernel_ = builder_.only_kernel_in(key);
  key.function = only_kernel_;
  return key;
}

void Variants::request(const std::vector<VariantKey>& keys, bool is_urgent) {
  std::vector<Order> orders;
  for (const VariantKey& key : keys) {
    if (variants_.contains(key)) continue;
    require_plain_flags(key.flags);
    Order order{with_function(key)};
    if (source_.is_compiled()) order.promise.set_value(from_compiled_file(key));
    variants_[key] = order.promise.get_future();
    if (!source_.is_compiled()) orders.push_back(std::move(order));
  }
  services_.variants_requested += orders.size();

  // Those with the same macros and flags can share a unit, as long as every core has one.
  const std::size_t width = services_.queue.width();
  const std::size_t unit_size = std::min((orders.size() + width - 1) / width, most_in_one_unit);
  std::vector<std::shared_ptr<std::vector<Order>>> units;
  std::map<VariantKey, std::shared_ptr<std::vector<Order>>> open_units;
  for (Order& order : orders) {
    auto& unit = open_units[{.defines = order.key.defines, .flags = order.key.flags}];
    if (!unit || unit->size() == unit_size)
      unit = units.emplace_back(std::make_shared<std::vector<Order>>());
    unit->push_back(std::move(order));
  }
  for (const auto& unit : units)
    services_.queue.add([self = shared_from_this(), unit] { self->fulfil(*unit); }, is_urgent);
}

void Variants::fulfil(std::vector<Order>& orders) {
  std::vector<Variant> variants(orders.size());
  try {
    throw_if_interrupted();
    std::vector<std::size_t> missing;
    std::vector<VariantKey> missing_keys;
    const auto take = [&](std::size_t index, const Built& built) {
      variants[index] = builder_.describe(orders[index].key, built);
      variants[index].digest = digest_for(orders[index].key);
      // What went in is not known in full, so a resumed run must go by what came out.
      if (!is_cacheable(orders[index].key) && variants[index].error.empty())
        variants[index].digest += digest_of(read_file(variants[index].code, max_code_bytes));
    };
    for (std::size_t i = 0; i < orders.size(); ++i) {
      const VariantKey& key = orders[i].key;
      if (const auto found =
              is_cacheable(key) ? services_.cache.find(digest_for(key)) : std::nullopt) {
        take(i, *found);
      } else {
        missing.push_back(i);
        missing_keys.push_back(key);
      }
    }
    const auto built = missing.empty() ? std::vector<Built>{} : builder_.build(missing_keys);
    const bool may_store =
        !missing.empty() && is_cacheable(missing_keys.front()) && inputs_.is_current();
    for (std::size_t i = 0; i < missing.size(); ++i) {
      take(missing[i], built[i]);
      if (may_store) services_.cache.store(variants[missing[i]].digest, built[i]);
    }
    for (std::size_t i = 0; i < orders.size(); ++i)
      orders[i].promise.set_value(std::move(variants[i]));
  } catch (...) {
    for (Order& order : orders) order.promise.set_exception(std::current_exception());
  }
  services_.variants_done += orders.size();
}

const Variant& Variants::get(const VariantKey& key) {
  request({key}, true);
  const auto& variant = variants_.at(key);
  while (variant.wait_for(poll_slice) != std::future_status::ready) {
    throw_if_interrupted();
    if (services_.while_waiting) services_.while_waiting();
  }
  return variant.get();
}

std::string Variants::digest_for(const VariantKey& key) const {
  // Change this word with the compilers' options, which are no part of the text.
  Digest digest = Digest{}.add("options 1").add(inputs_.digest()).add(settings_.architecture);
  return digest.add(builder_.text_for(key))
      .add(join(key.flags))
      .add(join(settings_.libraries))
      .text();
}

// A flag can name a header, a folder or a program of its own.
bool Variants::is_cacheable(const VariantKey& key) const {
  return inputs_.is_complete() && std::ranges::none_of(key.flags, [](const std::string& flag) {
           return contains(flag, "include") || contains(flag, "-I") || contains(flag, "ccbin") ||
                  contains(flag, "bindir") || contains(flag, "optf") ||
                  contains(flag, "options-file") || contains(flag, "isystem");
         });
}

Variant Variants::from_compiled_file(const VariantKey& key) {
  if (!key.defines.empty()) throw UsageError{"-D has no effect on a file that is already compiled"};
  Compilation& unit = compiled_files_[key.flags];
  if (unit.cubin.empty() && source_.is_cubin()) {
    unit = {.compiler = "none", .cubin = folder_ / "given.cubin"};
    write_file(unit.cubin, source_.contents);
  } else if (unit.cubin.empty()) {
    CompilerSettings settings = settings_;
    settings.flags = key.flags;
    unit = compile_ptx(source_.contents, settings,
                       folder_ / fmt::format("ptx{}", compiled_files_.size()));
    if (unit.cubin.empty()) source_.refuse(errors_in(unit.log));
  }
  const std::string file = source_.path.string();
  Cubin cubin;
  try {
    cubin = read_cubin(read_file(unit.cubin, max_code_bytes));
  } catch (const UsageError& error) {
    throw UsageError{fmt::format("cannot use {}: {}", file, error.what())};
  }
  const auto found = find_kernels(cubin, "");
  const auto kernel_named = [&](const std::string& name) {
    return kernel_from_binary(cubin, symbol_named(found, name, file),
                              source_.is_ptx() ? source_.contents : "");
  };
  Variant variant{.digest = digest_for(key),
                  .compiler = unit.compiler,
                  .code = unit.cubin,
                  .architecture = cubin.architecture,
                  .kernel = kernel_named(key.function),
                  .writable_variables = cubin.writable_variables,
                  .variable_bytes = cubin.variable_bytes};
  if (!key.reference.empty()) variant.reference = kernel_named(key.reference);
  variant.spill_bytes = spill_bytes_in(unit.log, variant.kernel.symbol);
  for (const auto& name : questions_.variables)
    variant.variables[name] = variable_in(cubin, name, file);
  return variant;
}

}  // namespace launchbench::tune

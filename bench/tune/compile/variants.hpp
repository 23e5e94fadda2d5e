// The variants of one file. Each is compiled once, in the background, unless the cache has it.
#pragma once

#include <future>
#include <map>
#include <memory>

#include "tune/compile/compile_inputs.hpp"
#include "tune/compile/compile_services.hpp"
#include "tune/compile/source_builder.hpp"

namespace launchbench::tune {

/// Tasks hold it by a shared pointer, so its owner need not wait for them.
class Variants : public std::enable_shared_from_this<Variants> {
 public:
  Variants(SourceFile source, const Questions& questions, const CompilerSettings& settings,
           CompileServices& services);

  /// Starts on those that are new, in this order. Throws UsageError.
  void request(const std::vector<VariantKey>& keys, bool is_urgent = false);
  /// Waits for it, and requests it first if need be. Throws Interrupted, or UsageError for a name
  /// that is not found.
  const Variant& get(const VariantKey& key);

 private:
  struct Order {
    VariantKey key;
    std::promise<Variant> promise{};
  };

  VariantKey with_function(VariantKey key);
  void fulfil(std::vector<Order>& orders);
  [[nodiscard]] std::string digest_for(const VariantKey& key) const;
  [[nodiscard]] bool is_cacheable(const VariantKey& key) const;
  Variant from_compiled_file(const VariantKey& key);

  SourceFile source_;
  Questions questions_;
  CompilerSettings settings_;
  CompileServices& services_;
  fs::path folder_;
  SourceBuilder builder_;
  CompileInputs inputs_;
  std::string only_kernel_;
  std::map<std::vector<std::string>, Compilation> compiled_files_;  ///< By their flags.
  std::map<VariantKey, std::shared_future<Variant>> variants_;
};

}  // namespace launchbench::tune

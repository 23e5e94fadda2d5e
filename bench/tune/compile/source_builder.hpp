#pragma once

#include <atomic>
#include <future>
#include <mutex>

#include "tune/compile/compile_cache.hpp"
#include "tune/compile/source_file.hpp"
#include "tune/compile/variant.hpp"
#include "tune/job/configuration.hpp"

namespace launchbench::tune {

/// Compiles variants of C++ source, and explains a failure that a name on the command line caused.
/// Several threads may use it at once. Everything throws UsageError.
class SourceBuilder {
 public:
  /// It works in new folders under `scratch`.
  SourceBuilder(const SourceFile& source, Questions questions, CompilerSettings settings,
                fs::path scratch);

  std::string only_kernel_in(const VariantKey& key);
  /// What the compiler would be given for this variant alone.
  [[nodiscard]] std::string text_for(const VariantKey& key) const { return unit_for({key}, true); }
  /// For keys that differ only in their function. It compiles them together, and again without
  /// those that fail.
  std::vector<Built> build(const std::vector<VariantKey>& keys);
  Variant describe(const VariantKey& key, const Built& built);

 private:
  [[nodiscard]] ProbePlace place_of(std::size_t member) const;
  [[nodiscard]] std::string plain_unit_for(const VariantKey& key) const;
  [[nodiscard]] std::string unit_for(const std::vector<VariantKey>& keys,
                                     bool probes_members) const;
  [[nodiscard]] CompilerSettings settings_for(const VariantKey& key) const;
  fs::path new_folder();
  Compilation compile_together(const std::vector<VariantKey>& keys);
  void require_no_redefinition(const VariantKey& key, const std::string& log) const;
  void check_names_once(const VariantKey& key);
  void check_names(const VariantKey& key);

  const SourceFile& source_;
  std::string file_;
  Questions questions_;
  CompilerSettings settings_;
  fs::path scratch_;
  std::atomic<std::size_t> folders_made_{0};
  std::mutex checking_;
  std::optional<std::shared_future<void>> names_checked_;
};

}  // namespace launchbench::tune

#pragma once

#include <atomic>
#include <future>
#include <mutex>

#include "tune/compile/binary.hpp"
#include "tune/compile/compile_cache.hpp"
#include "tune/compile/source_file.hpp"
#include "tune/job/configuration.hpp"

namespace launchbench::tune {

/// Compiles binaries of C++ source, and explains a failure that a name on the command line caused.
/// Several threads may use it at once. Everything throws UsageError.
class SourceBuilder {
 public:
  /// It works in new folders under `scratch`.
  SourceBuilder(const SourceFile& source, Questions questions, CompilerSettings settings,
                fs::path scratch);

  /// The user's file with this binary's macros, and nothing of ours.
  [[nodiscard]] std::string plain_unit_for(const BinaryKey& key) const;
  Compilation compile_plain(const BinaryKey& key);
  [[nodiscard]] std::string only_kernel_in(const Compilation& plain) const;
  /// What the compiler would be given for this binary alone.
  [[nodiscard]] std::string text_for(const BinaryKey& key) const { return unit_for({key}, true); }
  /// For keys that differ only in their function. It compiles them together, and again without
  /// those that fail.
  std::vector<Built> build(const std::vector<BinaryKey>& keys);
  Binary describe(const BinaryKey& key, const Built& built);

 private:
  [[nodiscard]] ProbePlace place_of(std::size_t member) const;
  [[nodiscard]] std::string unit_for(const std::vector<BinaryKey>& keys, bool probes_members) const;
  [[nodiscard]] CompilerSettings settings_for(const BinaryKey& key) const;
  fs::path new_folder();
  Compilation compile_together(const std::vector<BinaryKey>& keys);
  std::optional<Compilation> failure_of_the_file(const BinaryKey& key);
  void require_no_redefinition(const BinaryKey& key, const std::string& log) const;
  void check_names_once(const BinaryKey& key);
  void check_names(const BinaryKey& key);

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

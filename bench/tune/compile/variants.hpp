// The user's file, compiled once for each distinct set of macros and template arguments.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tune/compile/compiler.hpp"
#include "tune/compile/probes.hpp"
#include "tune/compile/signature.hpp"
#include "tune/job/sweep.hpp"

namespace launchbench::tune {

inline constexpr std::size_t max_variants = 4096;
inline constexpr std::size_t max_source_bytes = std::size_t{64} << 20U;

/// What to learn from the compiler, beside the kernel's parameters.
struct Questions {
  std::vector<std::string> variables{};  ///< Those that --set names.
  BracedCounts braced{};
};

struct Variable {
  std::string symbol{};
  std::size_t bytes{0};
  std::optional<Type> type{};
};

struct Variant {
  std::string error{};  ///< The compiler's; the rest is unset when there is one.
  std::string compiler{};
  fs::path cubin{};
  int architecture{0};
  Kernel kernel{};
  std::optional<Kernel> reference{};
  std::map<std::string, Variable> variables{};
  std::vector<std::string> writable_variables{};
  double spill_bytes{-1};  ///< Negative when unknown.
};

/// A .cu, .cuh, .ptx or .cubin file.
class SourceFile {
 public:
  /// Throws UsageError for a missing, empty, binary or oversized file.
  explicit SourceFile(fs::path path);

  /// Compiles in parallel, under `scratch`. Throws
  /// UsageError when a name is not found, or when no variant compiles.
  [[nodiscard]] std::vector<Variant> compile(std::vector<VariantKey> keys,
                                             const Questions& questions,
                                             const CompilerSettings& settings,
                                             const fs::path& scratch) const;

 private:
  fs::path path_;
  std::string contents_;
};

}  // namespace launchbench::tune

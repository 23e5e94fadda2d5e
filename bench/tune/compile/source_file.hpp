#pragma once

#include <string>

#include "os/files.hpp"

namespace launchbench::tune {

inline constexpr std::size_t max_source_bytes = std::size_t{64} << 20U;
inline constexpr std::size_t max_code_bytes = std::size_t{1} << 30U;

/// A .cu, .cuh, .ptx or .cubin file.
struct SourceFile {
  /// Throws UsageError for a missing, empty, binary or oversized file.
  explicit SourceFile(fs::path file);

  [[nodiscard]] bool is_cubin() const { return path.extension() == ".cubin"; }
  [[nodiscard]] bool is_ptx() const { return path.extension() == ".ptx"; }
  [[nodiscard]] bool is_compiled() const { return is_cubin() || is_ptx(); }
  /// Throws UsageError with the compiler's errors.
  [[noreturn]] void refuse(const std::string& errors) const;

  fs::path path;
  std::string contents;
};

}  // namespace launchbench::tune

// Compiled variants, kept from one run to the next. A cache that cannot be read or written is only
// slower, so nothing here throws for that.
#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "tune/compile/compiler.hpp"

namespace launchbench::tune {

/// One variant's place in a compilation.
struct Built {
  Compilation unit{};
  std::size_t member{0};
  bool error_is_its_own{false};  ///< The log names it, so other variants of the file may compile.
};

class CompileCache {
 public:
  /// Without a folder it keeps nothing. What it finds, it copies under `scratch`.
  CompileCache(std::optional<fs::path> folder, fs::path scratch);

  [[nodiscard]] std::optional<Built> find(const std::string& key) const;
  void store(const std::string& key, const Built& built) const;

 private:
  [[nodiscard]] std::string keep(const std::string& contents) const;
  [[nodiscard]] std::string contents_of(const std::string& digest) const;
  [[nodiscard]] fs::path copy_out(const std::string& digest) const;
  void trim() const;

  std::optional<fs::path> folder_;
  fs::path scratch_;
  mutable std::mutex writing_;
};

}  // namespace launchbench::tune

// Compiled binaries, kept from one run to the next. A cache that cannot be read or written is only
// slower, so nothing here throws for that.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "tune/compile/compiler.hpp"

namespace launchbench::tune {

/// One binary's place in a compilation.
struct Built {
  Compilation unit{};
  std::size_t member{0};
  bool error_is_its_own{false};  ///< The log names it, so other binaries of the file may compile.
};

class CompileCache {
 public:
  /// Without a folder it keeps nothing. What it finds, it copies under `scratch`.
  CompileCache(std::optional<fs::path> folder, fs::path scratch);

  /// Nothing if a file that went into it has changed.
  [[nodiscard]] std::optional<Built> find(const std::string& key) const;
  void store(const std::string& key, const Built& built) const;

 private:
  [[nodiscard]] std::string keep(const std::string& contents) const;
  [[nodiscard]] std::string contents_of(const std::string& digest) const;
  [[nodiscard]] fs::path copy_out(const std::string& digest) const;
  [[nodiscard]] std::shared_ptr<const Dependencies> dependencies_now(
      const std::string& lists) const;
  void trim() const;

  std::optional<fs::path> folder_;
  fs::path scratch_;
  mutable std::mutex writing_;
  // Most binaries of a file read the same headers, so those are looked at once in a run.
  mutable std::mutex looking_;
  mutable std::map<std::string, std::shared_ptr<const Dependencies>> looked_at_;
};

}  // namespace launchbench::tune

// Reads a TOML config file into keys and values. What the keys mean is config_settings' business.
#pragma once

#include <string>
#include <vector>

#include "os/files.hpp"

namespace launchbench {

struct ConfigEntry {
  std::string key{};
  std::vector<std::string> values{};
  std::size_t line{0};
};

struct ConfigTable {
  std::size_t line{0};
  std::vector<ConfigEntry> entries{};
};

class ConfigFile {
 public:
  /// Throws UsageError, naming the line, for bad syntax or a table other than [[variant]].
  explicit ConfigFile(fs::path path);

  [[nodiscard]] const std::vector<ConfigEntry>& entries() const { return entries_; }
  [[nodiscard]] const std::vector<ConfigTable>& variants() const { return variants_; }
  [[nodiscard]] fs::path folder() const { return path_.parent_path(); }
  [[noreturn]] void refuse(std::size_t line, const std::string& cause) const;

 private:
  fs::path path_;
  std::vector<ConfigEntry> entries_;
  std::vector<ConfigTable> variants_;
};

}  // namespace launchbench

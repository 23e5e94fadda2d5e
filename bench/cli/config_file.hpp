// Reads a TOML config file into keys and values. What the keys mean is config_arguments' business.
#pragma once

#include <string>
#include <vector>

#include "os/files.hpp"

namespace launchbench {

struct ConfigEntry {
  std::string key{};
  std::vector<std::string> values{};
  std::size_t line{0};
  bool is_toml{true};  ///< Otherwise it is in the looser form that version 0.1.0 read.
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
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }
  [[nodiscard]] fs::path folder() const { return path_.parent_path(); }
  void warn(std::size_t line, const std::string& advice);
  [[noreturn]] void refuse(std::size_t line, const std::string& cause) const;

 private:
  void read_by_statement(const std::vector<std::string>& lines);
  void open_table(std::size_t line, const std::string& name);

  fs::path path_;
  std::vector<ConfigEntry> entries_;
  std::vector<ConfigTable> variants_;
  std::vector<std::string> warnings_;
  bool in_table_{false};
};

/// The entry as a line of TOML.
std::string as_toml(const ConfigEntry& entry);

}  // namespace launchbench

// What the keys of a config file mean: each sets the option of its name.
#pragma once

#include <string>
#include <vector>

#include "cli/config_file.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming): the library's name.
class App;
}

namespace launchbench {

/// Each key is an option's long name, or "file". Paths start at the working folder.
using OptionValues = std::vector<ConfigEntry>;

struct ConfigSettings {
  OptionValues of_the_job{};
  /// The name of each [[variant]], and its settings with those that it inherits.
  std::vector<std::pair<std::string, OptionValues>> of_variants{};
};

/// Those that the command line, which `app` has parsed, does not override. Throws UsageError,
/// naming the line.
ConfigSettings settings_of(const ConfigFile& file, const CLI::App& app);

/// Gives `app`'s options these values. What it parses afterwards is added to them. Throws
/// UsageError, naming the line.
void set_options(const OptionValues& settings, const ConfigFile& file, CLI::App& app);

}  // namespace launchbench

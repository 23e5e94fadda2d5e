#pragma once

#include <string>
#include <vector>

#include "cli/options.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming): the library's name.
class App;
}

namespace launchbench {

struct ConfigArguments {
  std::vector<std::string> arguments{};
  /// The name of each [[variant]], and its arguments with those that it inherits.
  std::vector<std::pair<std::string, std::vector<std::string>>> variants{};
};

/// The arguments that the --config file stands for, less those that the command line overrides.
/// `app` has parsed that command line into `given`. Throws UsageError, naming the line.
ConfigArguments arguments_in_config(const CLI::App& app, const Options& given);

}  // namespace launchbench

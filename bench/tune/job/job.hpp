// All that one `tune` command is asked to do. The command line and a config file both fill it in.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "launchbench/benchmark.hpp"

namespace launchbench::tune {

/// What a [[variant]] table can set. Expressions are text until the axes that they use are known.
struct VariantOptions {
  std::string name{};
  std::string file{};
  std::string kernel{};
  std::string entry{};
  std::vector<std::string> links{};
  std::string arguments{};
  std::vector<std::string> axes{};
  std::string block{};
  std::string grid{};
  std::string shared{};
  std::string cluster{};
  bool cooperative{false};
  std::vector<std::string> constraints{};
  std::vector<std::string> defines{};
  std::vector<std::string> includes{};
  std::vector<std::string> flags{};
  std::vector<std::string> symbols{};
  std::vector<std::string> tunable_axes{};
  std::string bytes{};
  std::string flops{};
};

enum class Search : std::uint8_t { all, guided };
inline constexpr std::array search_names{"all", "guided"};

struct Job {
  VariantOptions common{};                 ///< The only variant, unless there are others...
  std::vector<VariantOptions> variants{};  ///< ...each whole, with what it inherits from that.
  std::string capture{};
  std::vector<std::string> problem_axes{};
  std::string only{};

  // What is right.
  std::vector<std::string> expected{};
  std::string reference{};
  std::string reference_block{};
  std::string reference_grid{};
  std::optional<double> relative_tolerance{};
  std::optional<double> absolute_tolerance{};

  // How to compile and search.
  std::string architecture{};
  bool no_cache{false};
  std::optional<double> timeout_s{};  ///< Only one that the user gave binds the compilers too.
  Timer timer{Timer::kernel};
  Search search{Search::all};
  std::optional<std::size_t> max_configurations{};
  std::optional<double> max_time_s{};
  bool no_race{false};
  bool dry_run{false};

  // What the verdict says.
  double margin_percent{5};
  bool why{false};
  std::string explain{};  ///< With `against`, the rows that `why` compares. Either implies it.
  std::string against{};
  std::string repeat_command{};  ///< The command line, less what concerns only this run's results.

  std::string config{};
  std::set<std::string> from_config{};  ///< The values above whose paths start at that file.

  /// Its configurations are then not listed beforehand.
  [[nodiscard]] bool tries_only_some() const { return search != Search::all; }
  [[nodiscard]] bool asks_why() const { return why || !explain.empty() || !against.empty(); }
  [[nodiscard]] const char* search_name() const {
    return search_names.at(static_cast<std::size_t>(search));
  }
};

}  // namespace launchbench::tune

#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace launchbench::tune {

class CapturedLaunch;

/// The options of `launchbench tune`, as the user wrote them.
struct Options {
  std::string name{};  ///< Of a [[variant]].
  std::string file{};
  std::string kernel{};
  std::string entry{};
  std::vector<std::string> links{};
  std::string arguments{};
  std::string capture{};
  std::vector<std::string> axes{};
  std::string block{};
  std::string grid{};
  std::string shared{"0"};
  std::string cluster{};
  bool cooperative{false};
  std::vector<std::string> constraints{};
  std::vector<std::string> defines{};
  std::vector<std::string> includes{};
  std::vector<std::string> flags{};
  std::vector<std::string> symbols{};
  std::vector<std::string> expected{};
  std::string reference{};
  std::string reference_block{};
  std::string reference_grid{};
  std::optional<double> relative_tolerance{};
  std::optional<double> absolute_tolerance{};
  std::vector<std::string> problem_axes{};
  std::vector<std::string> tunable_axes{};
  std::string bytes{};
  std::string flops{};
  std::string timer{"kernel"};
  std::string search{"all"};
  std::optional<std::size_t> max_configurations{};
  std::optional<double> max_time_s{};
  std::optional<double> timeout_s{};  ///< Only one that the user gave binds the compilers too.
  double margin_percent{5};
  std::string only{};
  bool no_race{false};
  bool no_cache{false};
  bool why{false};
  bool dry_run{false};
  std::string architecture{};
  std::string config{};
  std::set<std::string> from_config{};  ///< The values above whose paths start at that file.
  std::vector<Options> variants{};      ///< Each whole, with what it inherits.
  std::string repeat_command{};  ///< The command line, less what concerns only this run's results.

  // These two are made from `capture`.
  std::shared_ptr<CapturedLaunch> captured{};
  std::vector<std::pair<std::string, std::string>> facts{};  ///< Names that expressions can use.

  [[nodiscard]] bool is_guided() const { return search == "guided"; }
};

}  // namespace launchbench::tune

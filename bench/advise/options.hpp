#pragma once

#include <optional>
#include <string>
#include <vector>

namespace launchbench::advise {

struct Options {
  std::vector<std::string> command{};
  std::vector<std::string> from{};
  std::string range{};
  std::optional<double> delay_s{};
  std::optional<double> duration_s{};
  bool try_waits{false};
  int repetitions{1};
};

}  // namespace launchbench::advise

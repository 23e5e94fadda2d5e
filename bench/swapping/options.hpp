#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace launchbench::swapping {

struct Options {
  std::vector<std::string> from{};  ///< Folders of `tune`.
  std::vector<std::string> command{};
  std::string command_line{};
  std::size_t runners_up{0};
  bool keeps{false};
  std::uint64_t seed{0};  ///< 0 for another order in each run.
};

}  // namespace launchbench::swapping

#include "tune/compile/limits.hpp"

#include <fmt/format.h>

#include <map>

namespace launchbench::tune {
namespace {

constexpr std::int64_t max_threads = 1024;
constexpr Shape max_block{1024, 1024, 64};
constexpr Shape max_grid{(std::int64_t{1} << 31) - 1, 65535, 65535};

// An architecture that is not listed is left to the worker, which asks the GPU.
std::optional<std::int64_t> max_shared_bytes(int architecture) {
  static const std::map<int, std::int64_t> kib{{70, 96}, {75, 64},  {80, 163},  {86, 99}, {87, 163},
                                               {89, 99}, {90, 227}, {100, 227}, {120, 99}};
  const auto found = kib.find(architecture);
  return found == kib.end() ? std::nullopt : std::optional{found->second * 1024};
}

}  // namespace

std::optional<std::string> exceeded_limit(const Launch& launch, const CubinKernel& kernel,
                                          int architecture) {
  const std::int64_t threads = launch.block[0] * launch.block[1] * launch.block[2];
  if (threads > max_threads) {
    return fmt::format("over the device's limit of {} threads a block", max_threads);
  }
  if (kernel.max_threads > 0 && threads > kernel.max_threads) {
    return fmt::format("over the kernel's __launch_bounds__ of {} threads a block",
                       kernel.max_threads);
  }
  for (std::size_t i = 0; i < 3; ++i) {
    if (launch.block[i] > max_block[i] || launch.grid[i] > max_grid[i]) {
      const bool block = launch.block[i] > max_block[i];
      return fmt::format("over the device's limit of {} for {}.{}",
                         block ? max_block[i] : max_grid[i], block ? "block" : "grid", "xyz"[i]);
    }
  }
  if (const auto most = max_shared_bytes(architecture); most && launch.shared_bytes > *most) {
    return fmt::format("{} bytes of shared memory exceed sm_{}'s limit of {} a block",
                       launch.shared_bytes, architecture, *most);
  }
  return std::nullopt;
}

}  // namespace launchbench::tune

#include "tune/candidates/limits.hpp"

#include <fmt/format.h>

namespace launchbench::tune {
namespace {

constexpr std::int64_t max_threads = 1024;
constexpr Shape max_block{1024, 1024, 64};
constexpr Shape max_grid{(std::int64_t{1} << 31) - 1, 65535, 65535};

std::optional<std::string> cluster_problem(const Launch& launch, const CubinKernel& kernel,
                                           const Device& gpu) {
  if (launch.shape.cluster == Shape{}) {
    if (kernel.needs_cluster) return "the kernel needs a cluster; give --cluster";
    return std::nullopt;
  }
  if (gpu.capability < 90) return "clusters need sm_90 or later";
  if (kernel.required_cluster && launch.shape.cluster != *kernel.required_cluster)
    return "the kernel requires a cluster of " + format_shape(*kernel.required_cluster);
  for (std::size_t i = 0; i < 3; ++i) {
    if (launch.shape.grid[i] % launch.shape.cluster[i] != 0)
      return "the grid is not a whole number of clusters";
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> exceeded_limit(const Launch& launch, const CubinKernel& kernel,
                                          const Device& gpu) {
  if (kernel.required_block && launch.shape.block != *kernel.required_block)
    return "the kernel requires a block of " + format_shape(*kernel.required_block);
  const std::int64_t threads = volume_of(launch.shape.block);
  if (threads > max_threads) {
    return fmt::format("over the device's limit of {} threads a block", max_threads);
  }
  if (kernel.max_threads > 0 && threads > kernel.max_threads) {
    return fmt::format("over the kernel's __launch_bounds__ of {} threads a block",
                       kernel.max_threads);
  }
  for (std::size_t i = 0; i < 3; ++i) {
    if (launch.shape.block[i] > max_block[i] || launch.shape.grid[i] > max_grid[i]) {
      const bool block = launch.shape.block[i] > max_block[i];
      return fmt::format("over the device's limit of {} for {}.{}",
                         block ? max_block[i] : max_grid[i], block ? "block" : "grid", "xyz"[i]);
    }
  }
  const std::int64_t shared_bytes = launch.shape.shared_bytes + kernel.shared_bytes;
  if (const int most = gpu.max_shared_bytes_per_block; most > 0 && shared_bytes > most) {
    return fmt::format("{} bytes of shared memory exceed sm_{}'s limit of {} a block", shared_bytes,
                       gpu.capability, most);
  }
  return cluster_problem(launch, kernel, gpu);
}

}  // namespace launchbench::tune

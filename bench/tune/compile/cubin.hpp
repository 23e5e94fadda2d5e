// What a cubin says about itself, read with no GPU.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/values.hpp"

namespace launchbench::tune {

inline constexpr std::string_view probe_prefix = "launchbench_";
/// Whether this symbol is that of one of our own variables.
bool is_a_probe(std::string_view variable);

struct CubinKernel {
  std::vector<std::size_t> parameter_bytes{};
  int registers{0};
  std::int64_t max_threads{0};  ///< From __launch_bounds__; 0 without.
  std::optional<Shape> required_block{};
  std::optional<Shape> required_cluster{};
  bool needs_cluster{false};         ///< Of a shape that the launch may choose.
  bool grid_counts_clusters{false};  ///< As with __block_size__.
  std::int64_t shared_bytes{0};      ///< Static.
  int barriers{1};
};

struct Cubin {
  int architecture{0};  ///< 90 for sm_90.
  std::map<std::string, CubinKernel> kernels{};
  std::map<std::string, std::size_t> variable_bytes{};  ///< Of all but our probes.
  std::vector<std::string> writable_variables{};        ///< Those in global memory.
  /// For each of our probe variables, its initial bytes...
  std::map<std::string, std::string> probe_contents{};
  /// ...and by offset, the symbols whose addresses it holds.
  std::map<std::string, std::map<std::size_t, std::string>> pointees{};
};

/// Throws UsageError for anything but a well-formed cubin.
Cubin read_cubin(std::string_view image);

}  // namespace launchbench::tune

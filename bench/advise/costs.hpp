// What launches, waits and copies cost on this machine, from the built-in suites.
#pragma once

#include <map>
#include <string>

#include "advise/product_rates.hpp"
#include "os/files.hpp"
#include "timeline/timeline.hpp"

namespace launchbench {
class Executor;
}

namespace launchbench::advise {

/// Medians by the name of the case. Every figure is in nanoseconds.
class Costs {
 public:
  /// Throws UsageError when a case is missing.
  explicit Costs(std::map<std::string, double> medians);

  /// For want of this machine's own: those of an H100.
  static Costs published();

  [[nodiscard]] bool are_published() const { return are_published_; }
  [[nodiscard]] const std::map<std::string, double>& medians() const { return medians_; }

  /// The time of a kernel that does nothing.
  double least_kernel{0};
  /// The least that two events behind a gate read beyond the work between them.
  double event_bracket{0};
  /// What the GPU idles between two queued operations of a stream, and of a graph. The second is
  /// negative where a graph starts a kernel as the one before it ends.
  double stream_gap{0};
  double graph_gap{0};
  /// What a launch and a wait take beyond the call and the work.
  double stream_latency{0};
  double graph_latency{0};
  double stream_launch{0};
  double graph_launch{0};
  /// Only a program that has such products pays for measuring them.
  std::optional<ProductRates> products{};

  [[nodiscard]] double graph_building(std::size_t nodes) const;
  /// With its wait.
  [[nodiscard]] double pinned_copy(Direction direction, double bytes) const;
  /// What sleeping adds to a wait of this length, against spinning.
  [[nodiscard]] double blocking_penalty(double wait_ns) const;

 private:
  std::map<std::string, double> medians_;
  bool are_published_{false};
};

/// From the cache, or else measured and cached. `gpu_uuid` may be empty, for the first GPU. Throws
/// std::runtime_error with the cause, as when `may_measure` is false and nothing is cached.
Costs costs_of(const std::string& gpu_uuid, Executor& executor, bool may_measure);
/// The same with the rates of products.
Costs costs_with_products(const std::string& gpu_uuid, Executor& executor, bool may_measure);

/// The medians of each GPU, by its UUID.
using CostsByGpu = std::map<std::string, std::map<std::string, double>>;

/// Whether its GPU is of the kind that the published costs were measured on.
bool has_a_published_gpu(const timeline::Timeline& timeline);

/// The GPUs of one process are nearly always alike, so the first one's costs serve for all.
std::string gpu_whose_costs_count(const timeline::Timeline& timeline);

/// The costs that a run keeps in its folder; none if it has no such file. Throws UsageError.
CostsByGpu read_costs(const fs::path& folder);
void write_costs(const fs::path& folder, const CostsByGpu& costs);

}  // namespace launchbench::advise

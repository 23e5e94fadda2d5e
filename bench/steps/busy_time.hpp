// The times at which a GPU works.
#pragma once

#include "timeline/timeline.hpp"

namespace launchbench::steps {

/// The union of intervals, each a start and an end.
class BusyTime {
 public:
  using Intervals = std::vector<std::pair<double, double>>;

  explicit BusyTime(Intervals intervals);

  [[nodiscard]] double until(double ns) const;
  [[nodiscard]] double total_ns() const;
  [[nodiscard]] double idle_in(double start_ns, double end_ns) const;

 private:
  struct Stretch {
    double start_ns;
    double end_ns;
    double before_ns;
  };

  std::vector<Stretch> merged_;
};

/// One GPU's work, as three unions.
struct GpuIntervals {
  BusyTime::Intervals all{};
  BusyTime::Intervals kernels{};
  BusyTime::Intervals computing{};  ///< The kernels that are not communication.

  void add(const Operation& operation, double start_ns, double end_ns);
};

/// Over a whole trace, and summed over its GPUs.
struct GpuTotals {
  double busy_ns{0};
  double span_ns{0};  ///< From the first start to the last end, on any GPU.
  /// In NCCL's kernels while no other kernel runs on that GPU.
  double exposed_communication_ns{0};
};

/// Nothing for a timeline that has only samples of the GPU's work.
std::optional<GpuTotals> gpu_totals(const timeline::Timeline& timeline);

}  // namespace launchbench::steps

#pragma once

#include <optional>
#include <string>

#include "launchbench/work.hpp"
#include "timing/gpu_context.hpp"

namespace launchbench {

/// What the warm-up saw; it sizes batches and timeouts.
struct Estimate {
  double enqueue_ns{0};
  double round_trip_ns{0};
  double sample_ns{0};  ///< The round trip and its preparation.
  bool stray_work{false};
};

/// Runs the steps of a Work for the timers, and counts the calls.
class Runner {
 public:
  Runner(const Work& work, GpuContext& gpu) : work_{work}, gpu_{gpu} {}

  /// Ungated, because loading a kernel behind a closed gate can deadlock.
  Estimate warm_up();

  /// Whether something must happen between calls, which rules out running them back to back.
  [[nodiscard]] bool prepares() const { return work_.prepare || work_.cold_cache; }
  void prepare();
  void launch() {
    ++calls_;
    if (launch_range_) {
      const Range range{*launch_range_};
      work_.launch(stream());
    } else {
      work_.launch(stream());
    }
  }
  void wait() {
    if (work_.wait) {
      work_.wait(stream());
    } else {
      LB_CHECK(cudaStreamSynchronize(stream()));
    }
  }

  /// Wraps each later launch in an NVTX range of this name.
  void name_launches(std::string name) { launch_range_ = std::move(name); }
  void count_replayed(std::size_t calls) { calls_ += calls; }
  [[nodiscard]] std::uint64_t calls() const { return calls_; }
  [[nodiscard]] const Work& work() const { return work_; }
  [[nodiscard]] GpuContext& gpu() const { return gpu_; }
  [[nodiscard]] cudaStream_t stream() const { return gpu_.stream(); }

 private:
  Estimate time_one_call();

  const Work& work_;
  GpuContext& gpu_;
  std::optional<std::string> launch_range_;
  std::uint64_t calls_{0};
};

}  // namespace launchbench

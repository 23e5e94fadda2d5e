// Timing GPU work in your own process, with no registry and no supervisor.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "launchbench/measurement.hpp"
#include "launchbench/work.hpp"

namespace launchbench {

/// When sampling is followed by a lasting load, which gives Measurement::sustained_ns.
enum class Sustain : std::uint8_t {
  if_heavy,  ///< If the call reaches the GPU's power limit, and `samples` is 0.
  always,
  never,
};

struct MeasureOptions {
  Timer timer{Timer::kernel};
  double budget_s{0.1};        ///< The most time to spend sampling, preparation included.
  std::size_t min_samples{0};  ///< Taken even beyond the budget.
  std::size_t samples{0};      ///< A fixed number to take; 0 stops once the median has settled.
  std::string launch_range{};  ///< The name of an NVTX range around each timed launch, if any.
  /// With the `kernel` timer, time from the first operation's start to the last one's end, with the
  /// work queued behind a gate. The metrics then hold busy_ns and operations.
  bool counts_gaps{false};
  bool is_warm{false};  ///< With the `kernel` timer, leave out the warm-up.
  /// With the `kernel` timer, list the kernels, and warn if they differ between calls.
  bool names_kernels{false};
  /// After this share of the budget, a median within 2.5% is enough, in place of 1%; 0 for never.
  double settles_after_share{0};
  /// Goes on to three times the budget while the median is not within 5%, and to 0.1 s while there
  /// are only a few samples that differ, or while the samples are still falling.
  bool stretches_budget{false};
  Sustain sustain{Sustain::if_heavy};
  /// By one operation, if known. A call that is bound by memory is then not tried for heaviness.
  double bytes_moved{0};
};

class GpuContext;

/// Times work on one stream of the GPU that is current when it is made.
///
/// It holds CUPTI only while it measures with the `kernel` timer. If something else holds CUPTI,
/// another timer stands in, with a warning. Measurements from several threads take turns, and GPU
/// work that another thread launches meanwhile is counted.
///
/// Every error is a std::exception, and leaves the session usable unless it ended the CUDA context.
/// After cudaDeviceReset, a session can only be destroyed or assigned to.
class Session {
 public:
  /// With a stream of its own, which is ordered with the default stream.
  Session();
  /// With your stream, which must outlive the session.
  explicit Session(cudaStream_t stream);
  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  /// Warms up, then samples.
  Measurement measure(const Work& work, const MeasureOptions& options = {});
  Measurement measure(const StreamCall& launch, const MeasureOptions& options = {});
  /// For experiments that read a clock themselves: `sample` returns nanoseconds by `options.timer`.
  Measurement measure_samples(const std::function<double()>& sample, const MeasureOptions& options);

  [[nodiscard]] int device() const;
  /// The stream that `measure` passes to its callable.
  [[nodiscard]] cudaStream_t stream() const;

 private:
  friend GpuContext& context_of(const Session& session);
  friend Session session_on(int device);

  Session(int device, std::optional<cudaStream_t> stream);

  struct Closer {
    void operator()(GpuContext* gpu) const noexcept;
  };
  std::unique_ptr<GpuContext, Closer> gpu_;
};

}  // namespace launchbench

#pragma once

#include <optional>

#include "core/device.hpp"
#include "gpu/gate.hpp"
#include "gpu/health.hpp"
#include "gpu/pace.hpp"
#include "launchbench/trial.hpp"

namespace launchbench {

/// What a process keeps on its GPU from case to case. There is at most one, and it is never
/// destroyed: CUDA may already be gone when static objects are.
class GpuContext {
 public:
  /// Creates it on the first call. Throws NoGpu.
  static GpuContext& open(int device);
  /// Null until `open` has succeeded.
  static GpuContext* current();

  [[nodiscard]] const Device& device() const { return device_; }
  /// A blocking stream, so that work put on the default stream by mistake is still timed.
  [[nodiscard]] cudaStream_t stream() const { return stream_; }
  Gate& gate();
  Pace& pace();
  Health& health() { return health_; }
  double sm_clock_mhz();
  /// Evicts everything from L2, leaving no dirty line for the next kernel to write back.
  void flush_cache();

 private:
  explicit GpuContext(int device);

  Device device_;
  Health health_;
  Stream stream_;
  std::optional<Gate> gate_;
  std::optional<Pace> pace_;
  std::optional<PinnedBuffer<double>> clock_reading_;
  std::optional<DeviceBuffer<std::byte>> zeros_;
};

/// Waits for the whole device, and throws for an error of any earlier launch.
void finish_device(SourceLine where = SourceLine::current());

/// Runs a step of set-up or checking with the device idle before and after it. It gets the stream
/// that is timed, where there is one, since launches on another would slow the context; see Pace.
void run_alone(const StreamCall& enqueue);

}  // namespace launchbench

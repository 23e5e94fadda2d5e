#pragma once

#include <optional>

#include "core/device.hpp"
#include "cuda/context_life.hpp"
#include "cuda/health.hpp"
#include "cuda/idle.hpp"
#include "launchbench/session.hpp"
#include "timing/gate.hpp"

namespace launchbench {

/// What a Session keeps on its GPU from one measurement to the next.
class GpuContext {
 public:
  /// Makes the device current. It has a stream of its own unless one is given. Throws NoGpu.
  GpuContext(int device, std::optional<cudaStream_t> stream);

  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] cudaStream_t stream() const { return stream_; }
  [[nodiscard]] const ContextLife& life() const { return life_; }
  [[nodiscard]] const Health& health() const { return health_; }
  Gate& gate();
  /// About throttling, and about other processes at work on the GPU.
  const std::set<Warning>& health_warnings();
  double sm_clock_mhz();
  /// The highest that this has read.
  [[nodiscard]] double boost_mhz() const { return boost_mhz_; }
  /// Waits for the device. Evicts everything from L2, leaving no dirty line for the next kernel to
  /// write back.
  void flush_cache();

 private:
  bool is_interrupted();

  Device device_;
  Health health_;
  ContextLife life_;
  bool has_lasting_lines_;  ///< Whether L2 can be asked to keep lines.
  double boost_mhz_{0};
  Stream own_stream_;
  cudaStream_t stream_{nullptr};
  std::optional<Gate> gate_;
  std::optional<PinnedBuffer<double>> reading_;
  std::optional<DeviceBuffer<std::byte>> zeros_;
};

GpuContext& context_of(const Session& session);
/// A session on this device, which it makes current. NVML starts while the context is created.
Session session_on(int device);

}  // namespace launchbench

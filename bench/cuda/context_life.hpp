// cudaDeviceReset ends a device's context with all that was made in it. The handles of those then
// dangle, and using one can crash, so their owner asks first.
#pragma once

#include <cuda.h>

#include <functional>

namespace launchbench {

/// One life of the context that is current when this is made. That must be a primary context.
class ContextLife {
 public:
  /// Gives the driver's function of this name.
  using Lookup = std::function<void*(const char* name)>;

  ContextLife(int device, const Lookup& lookup);

  /// Also true once CUDA itself has shut down.
  [[nodiscard]] bool has_ended() const noexcept;
  /// Throws std::logic_error if it has.
  void require_alive() const;

 private:
  int device_;
  decltype(&cuDevicePrimaryCtxGetState) get_state_;
  decltype(&cuCtxGetId) get_id_;
  CUcontext context_{nullptr};
  unsigned long long id_{0};
};

}  // namespace launchbench

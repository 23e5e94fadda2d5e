// The GPU work to time.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>

namespace launchbench {

using StreamCall = std::function<void(cudaStream_t)>;

/// The thing to time. Only `launch` is required.
struct Work {
  StreamCall launch{};        ///< Timed. Puts its work on the given stream, or joins it there.
  StreamCall prepare{};       ///< Runs, and finishes, before every call of `launch`. Not timed.
  StreamCall wait{};          ///< How the `host` timer waits; cudaStreamSynchronize by default.
  std::size_t operations{1};  ///< Times are divided by this, for a call that does many alike.
  bool cold_cache{false};     ///< Empties L2 before every call.
  bool gate{true};            ///< Off, events read as plain ones do, and check no other timer.
  bool may_be_heavy{true};    ///< Off, it is not tried for whether it reaches the power limit.
  /// Whether `prepare` only queues work on its stream. Otherwise it needs waits around it, and the
  /// call cannot be timed under a lasting load.
  bool prepares_in_stream{false};
};

}  // namespace launchbench

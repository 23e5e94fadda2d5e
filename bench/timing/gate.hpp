#pragma once

#include "kernels/instruments.hpp"
#include "launchbench/buffer.hpp"

namespace launchbench {

/// Holds a stream back while work is queued behind it, so that the work runs with no host delays.
class Gate {
 public:
  Gate() { *state_.data() = {0, 0}; }

  /// Runs `enqueue` with the stream held, and releases the stream even if it throws. The kernel
  /// gives up by itself after `timeout_ns`, since `enqueue` may be waiting for it.
  template <class Enqueue>
  void hold(cudaStream_t stream, double timeout_ns, const Enqueue& enqueue) {
    const Opener opener{*state_.data(), ++ticket_};
    kernels::gate(state_.data(), ticket_, static_cast<std::uint64_t>(timeout_ns), stream);
    enqueue();
  }

  /// Whether the last hold ended by its timeout. Ask once the stream has finished.
  [[nodiscard]] bool timed_out() const { return state_.data()->timed_out == ticket_; }

 private:
  struct Opener {
    kernels::GateState& state;
    unsigned ticket;
    ~Opener() { state.opened = ticket; }
  };

  PinnedBuffer<kernels::GateState> state_{1};
  unsigned ticket_{0};
};

}  // namespace launchbench

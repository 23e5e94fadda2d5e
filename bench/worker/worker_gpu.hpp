#pragma once

#include <memory>
#include <optional>

#include "cupti/recorder.hpp"
#include "timing/gpu_context.hpp"
#include "worker/slowdown_watch.hpp"

namespace launchbench {

/// A worker's session. It opens when a case first needs the GPU, and lasts from case to case.
class WorkerGpu {
 public:
  /// Throws NoGpu.
  Session& open(int device);
  /// Null until `open` has succeeded.
  GpuContext* context() { return session_ ? &context_of(*session_) : nullptr; }
  /// Lets go of everything on the GPU, before a case that resets the device.
  void close();

  /// Keeps CUPTI running between cases, which saves starting it for each. Null if it cannot run.
  cupti::Recorder* keep_cupti();
  /// The session must be open.
  SlowdownWatch& slowdown_watch();

 private:
  std::optional<Session> session_;
  std::optional<SetUpStream> set_up_;
  std::optional<SlowdownWatch> watch_;
  std::shared_ptr<cupti::Recorder> recorder_;
};

}  // namespace launchbench

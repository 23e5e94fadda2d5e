#include "worker/worker_gpu.hpp"

#include "cuda/attached_tool.hpp"

namespace launchbench {

Session& WorkerGpu::open(int device) {
  if (!session_) {
    session_ = session_on(device);
    set_up_.emplace(session_->stream());
  }
  if (session_->device() != device) throw std::logic_error{"a worker measures one GPU"};
  return *session_;
}

void WorkerGpu::close() {
  recorder_.reset();
  watch_.reset();
  set_up_.reset();
  session_.reset();
}

cupti::Recorder* WorkerGpu::keep_cupti() {
  try {
    if (!recorder_ && !attached_tool()) recorder_ = cupti::Recorder::share();
    return recorder_.get();
  } catch (const cupti::Unavailable&) {
    return nullptr;  // Each measurement that needs it says why.
  }
}

SlowdownWatch& WorkerGpu::slowdown_watch() {
  return watch_ ? *watch_ : watch_.emplace(context()->stream());
}

}  // namespace launchbench

#pragma once

#include <functional>
#include <vector>

#include "os/process.hpp"
#include "run/protocol.hpp"

namespace launchbench {

/// The hidden command that makes this program a worker; its argument is the socket's number.
inline constexpr const char* worker_command = "--as-worker";

/// The supervisor's end of one worker.
class WorkerProcess {
 public:
  WorkerProcess();

  /// Sends a request and waits for its last reply. A worker that dies or passes `timeout` gives
  /// a reply that says so. `on_reply` sees every reply. Throws Interrupted.
  Reply ask(const Request& request, Seconds timeout,
            const std::function<void(const Reply&)>& on_reply = {});
  /// Asks for the GPUs, so that this process stays free of CUDA. `check_code` also tries this
  /// binary's kernels on each, which takes a context. Throws NoGpu.
  std::vector<Device> list_devices(bool check_code);
  /// Ahead of the first case, which would otherwise do it. False if that failed.
  bool make_context(int device);
  /// Lets the worker exit by itself, which a profiler needs to complete its trace.
  void let_go() { channel_.hang_up(); }
  /// The same, and waits until it has.
  void dismiss();

 private:
  explicit WorkerProcess(std::pair<FileDescriptor, FileDescriptor> sockets);

  Channel channel_;
  Process process_;
};

}  // namespace launchbench

// Writes each of the program's calls into the log, on the program's own thread.
#pragma once

#include "inject/gpu_timer.hpp"
#include "inject/log/calling_thread.hpp"
#include "inject/log/close_look.hpp"
#include "inject/log/graphs.hpp"
#include "inject/log/host_sampler.hpp"
#include "inject/log/timing_schedule.hpp"

namespace launchbench::inject {

/// A process has one. Any thread may use it.
class CallRecorder {
 public:
  CallRecorder(EventLog& log, HostSampler& sampler, std::int64_t start_ns);

  void on_call(DriverCall& call);
  /// The range that starts each step begins or ends.
  void on_step_range(bool begins);
  GpuTimer& timer() { return timer_; }
  Graphs& graphs() { return graphs_; }

  /// While it is false, only graphs and contexts are followed.
  std::atomic<bool> is_watching{false};

 private:
  /// False if the call needs to be handled in full, and then it has not been made.
  bool record_if_familiar(DriverCall& call);
  std::uint64_t fingerprint_in_context(const DriverCall& call, CallingThread& thread);
  void handle_in_full(DriverCall& call);
  void remember(const DriverCall& call, const FamiliarCall& known, CallingThread& thread);
  /// False for a call that needs nothing more.
  bool follow(DriverCall& call);
  void forget_code();
  void end_context(DriverCall& call);
  void record(DriverCall& call, const Request& request, CallingThread& thread);
  void record_poll(DriverCall& call, const Request& request, CallingThread& thread);
  std::optional<GpuTimer::Bracket> begin_timing(CUstream stream, bool wants_gate,
                                                CallingThread& thread);
  timeline::Id operation_id(const DriverCall& call, const Request& request, const CallKey& key,
                            CallingThread& thread);
  void add(const Request& request, const CallKey& key, timeline::Call& logged,
           CallingThread& thread);

  std::atomic<int> open_captures_{0};
  /// Grows when code, a stream or a context goes, since its handle may come back for another.
  std::atomic<std::uint64_t> generation_{0};
  EventLog& log_;
  HostSampler& sampler_;
  KernelFacts kernels_;
  Graphs graphs_{log_, kernels_};
  GpuTimer timer_{[this](const timeline::Timing& timing) { log_.add(timing); }};
  CloseLook look_;
  TimingSchedule schedule_;
};

}  // namespace launchbench::inject

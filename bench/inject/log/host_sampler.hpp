// Finds where the program's threads are between their calls, from a thread of our own. It sends no
// signal, which could break a system call of theirs.
#pragma once

#include <map>
#include <mutex>
#include <random>

#include "inject/log/event_log.hpp"
#include "inject/log/python_stack.hpp"
#include "inject/log/sample_pace.hpp"

namespace launchbench::inject {

class HostSampler {
 public:
  HostSampler(EventLog& log, std::int64_t start_ns);

  /// The calling thread uses the GPU. Only the latest few such threads are followed.
  void follow_this_thread(timeline::ThreadId thread);
  /// Takes a sample if one is due. They grow rarer as the run goes on.
  void sample_if_due(std::int64_t now_ns);
  /// Since the last time that this was asked.
  std::vector<timeline::WorkerLoad> take_worker_loads();

 private:
  struct Followed {
    timeline::ThreadId thread{0};
    std::uintptr_t python_thread{0};
  };

  void sample_threads(const std::vector<Followed>& threads, std::int64_t now_ns);
  void sample_workers(const std::vector<Followed>& threads);

  EventLog& log_;
  SamplePace pace_of_threads_;
  SamplePace pace_of_workers_;
  std::minstd_rand random_;
  std::int64_t threads_due_ns_{0};
  std::int64_t workers_due_ns_{0};
  PythonStack python_{PythonStack::Of::other_thread};

  std::mutex mutex_;  // For the rest.
  std::vector<Followed> followed_;
  std::map<std::int32_t, timeline::WorkerLoad> workers_;
};

}  // namespace launchbench::inject

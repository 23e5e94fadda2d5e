// The two timers that read the host's clock.
#include <algorithm>

#include "timing/stopwatch.hpp"

namespace launchbench {
namespace {

class EnqueueStopwatch : public Stopwatch {
 public:
  // A burst takes at most about 200 us to enqueue, which is far short of filling the queue,
  // and at most about 2 ms to run.
  EnqueueStopwatch(Runner& runner, const Estimate& estimate)
      : runner_{runner},
        burst_{static_cast<std::size_t>(
            std::clamp(std::min(200e3 / estimate.enqueue_ns, 2e6 / estimate.round_trip_ns), 1.0,
                       runner.prepares() ? 1.0 : 32.0))} {}

  void take(std::size_t count, std::vector<double>& samples_ns) override {
    samples_ns.reserve(samples_ns.size() + count);
    for (std::size_t taken = 1; taken <= count; ++taken) {
      runner_.prepare();
      samples_ns.push_back(time_ns([&] { runner_.launch(); }));
      if (taken % burst_ == 0 || taken == count) finish_device();
    }
  }

 private:
  Runner& runner_;
  std::size_t burst_;
};

class HostStopwatch : public Stopwatch {
 public:
  explicit HostStopwatch(Runner& runner) : runner_{runner} {}

  void take(std::size_t count, std::vector<double>& samples_ns) override {
    samples_ns.reserve(samples_ns.size() + count);
    // The CPU clocks are system calls, so they are read around the batch, not each sample.
    const auto start = Clock::now();
    process_ns_ -= posix_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    thread_ns_ -= posix_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (std::size_t i = 0; i < count; ++i) {
      runner_.prepare();
      samples_ns.push_back(time_ns([&] {
        runner_.launch();
        runner_.wait();
      }));
    }
    thread_ns_ += posix_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    process_ns_ += posix_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    wall_ns_ += ns_since(start);
    finish_device();
  }

  void annotate(Measurement& measurement) const override {
    if (runner_.prepares()) return;  // The CPU time would include the preparation.
    measurement.metrics["cpu_percent"] = 100 * static_cast<double>(thread_ns_) / wall_ns_;
    measurement.metrics["process_cpu_percent"] = 100 * static_cast<double>(process_ns_) / wall_ns_;
  }

 private:
  Runner& runner_;
  long long thread_ns_{0};
  long long process_ns_{0};
  double wall_ns_{0};
};

}  // namespace

std::unique_ptr<Stopwatch> enqueue_stopwatch(Runner& runner, const Estimate& estimate) {
  return std::make_unique<EnqueueStopwatch>(runner, estimate);
}

std::unique_ptr<Stopwatch> host_stopwatch(Runner& runner) {
  return std::make_unique<HostStopwatch>(runner);
}

}  // namespace launchbench

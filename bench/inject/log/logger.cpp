#include "inject/log/logger.hpp"

#include <gnu/libc-version.h>
#include <unistd.h>

#include <charconv>
#include <cstring>
#include <fstream>
#include <thread>

#include "inject/driver.hpp"
#include "inject/log/call_recorder.hpp"
#include "inject/log/collections.hpp"
#include "inject/log/log_writer.hpp"
#include "inject/log/ranges.hpp"
#include "os/blocked_signals.hpp"
#include "os/clock.hpp"
#include "os/cores.hpp"

namespace launchbench::inject {
namespace {

using Ending = LogWriter::Ending;

// A crash loses at most this much.
constexpr std::chrono::milliseconds between_writes{20};
constexpr std::chrono::microseconds between_samples{500};

std::optional<int> number_in(const char* variable) {
  const char* const text = std::getenv(variable);
  int number = -1;
  if (text != nullptr) std::from_chars(text, text + std::strlen(text), number);
  return number >= 0 ? std::optional{number} : std::nullopt;
}

std::optional<int> rank_of_this_process() {
  // The innermost launcher comes first: under Slurm, its processes share one SLURM_PROCID.
  for (const char* name :
       {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    if (const auto rank = number_in(name)) return rank;
  }
  return std::nullopt;
}

int cores_of_this_process() {
  std::string quota;
  std::getline(std::ifstream{"/sys/fs/cgroup/cpu.max"}, quota);
  // The ranks of torchrun share their cores.
  return share_of_cores(usable_cores(), quota, number_in("LOCAL_WORLD_SIZE").value_or(1));
}

timeline::Process this_process(const LogOrders& orders) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const std::int64_t now_ns = monotonic_ns();
  const EntryPoints* const loader = entry_points();
  return {.program = program_invocation_short_name,
          .host = host.data(),
          .pid = getpid(),
          .rank = rank_of_this_process(),
          .start_ns = loader != nullptr ? loader->process_start_ns : now_ns,
          .cuda_start_ns = now_ns,
          .step_range = orders.range,
          .cores = cores_of_this_process()};
}

class Logger : public Tool {
 public:
  explicit Logger(const LogOrders& orders)
      : orders_{orders},
        process_{this_process(orders)},
        from_ns_{(orders.host == process_.host ? orders.start_ns : process_.start_ns) +
                 orders.delay_ns},
        sampler_{log_, std::max(from_ns_, process_.cuda_start_ns)},
        recorder_{log_, sampler_, std::max(from_ns_, process_.cuda_start_ns)},
        writer_{log_, sampler_, orders.folder, process_} {
    if (strverscmp(gnu_get_libc_version(), "2.35") < 0) {
      log_.note("old_loader",
                "Before glibc 2.35, being watched slows every call between shared libraries.");
    }
    log_collections(log_);
    // Beginning here misses none of the program's first calls.
    begin_if_due();
  }

  void start_threads() {
    start_thread([this] { keep_writing(); });
    start_thread([this] { keep_sampling(); });
  }

  void on_call(DriverCall& call) override { recorder_.on_call(call); }

  void on_step_range(bool begins) {
    if (!has_tool()) return;
    try {
      recorder_.on_step_range(begins);
    } catch (const std::exception& error) {
      on_failure(error.what());
    }
  }

  void on_failure(const std::string& cause) override {
    log_.note("observer_failed", "Watching stopped: " + cause + ".");
    finish(Ending::of_watching);
  }

  void on_exit() override { finish(Ending::of_the_process); }

 private:
  template <class Work>
  void start_thread(Work work) {
    const BlockedSignals blocked;
    std::thread{[this, work] {
      try {
        work();
      } catch (const std::exception& error) {
        on_failure(error.what());
      }
    }}.detach();
  }

  [[nodiscard]] std::int64_t program_cpu_ns() const {
    return posix_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - writing_cpu_ns_ - sampling_cpu_ns_;
  }

  void begin_if_due() {
    if (has_begun_ || monotonic_ns() < from_ns_) return;
    has_begun_ = true;
    writer_.begin(monotonic_ns(), program_cpu_ns(), from_ns_ > process_.cuda_start_ns);
    recorder_.is_watching = true;
  }

  void keep_writing() {
    while (orders_.duration_ns == 0 || monotonic_ns() < from_ns_ + orders_.duration_ns) {
      std::this_thread::sleep_for(has_begun_ ? between_writes : between_writes / 10);
      writing_cpu_ns_ = posix_clock_ns(CLOCK_THREAD_CPUTIME_ID);
      const std::scoped_lock lock{writing_};
      if (is_finished_ || writer_.has_failed()) break;
      begin_if_due();
      writer_.write(monotonic_ns(), program_cpu_ns(), Ending::none);
    }
    finish(Ending::of_watching);
  }

  // It outlives the log a little, since a call may still be waiting behind a gate.
  void keep_sampling() {
    for (int rounds_left = 200; rounds_left > 0; rounds_left -= is_finished_ ? 1 : 0) {
      std::this_thread::sleep_for(between_samples);
      const std::int64_t now_ns = monotonic_ns();
      recorder_.timer().open_overdue_gate(now_ns);
      if (!recorder_.is_watching) continue;
      sampler_.sample_if_due(now_ns);
      sampling_cpu_ns_ = posix_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    }
  }

  void finish(Ending ending) {
    const std::scoped_lock lock{writing_};
    if (is_finished_.exchange(true)) return;
    recorder_.is_watching = false;
    end_shortcuts();
    // A twin keeps alive what its graph owns, so it must still go when the graph does.
    if (ending == Ending::of_the_process || !recorder_.graphs().holds_twins()) stop_showing_calls();
    recorder_.timer().open_overdue_gate(INT64_MAX / 2);
    if (!has_begun_) log_.note("ended_before_delay", "It ended before --delay had passed.");
    if (const EntryPoints* loader = entry_points(); loader != nullptr && loader->has_run_out)
      log_.note("calls_unseen", "The driver has too many functions, so some were not watched.");
    writer_.write(monotonic_ns(), program_cpu_ns(), ending);
  }

  LogOrders orders_;
  timeline::Process process_;
  std::int64_t from_ns_;
  EventLog log_;
  HostSampler sampler_;
  CallRecorder recorder_;
  std::atomic<std::int64_t> writing_cpu_ns_{0};
  std::atomic<std::int64_t> sampling_cpu_ns_{0};
  std::atomic<bool> has_begun_{false};
  std::atomic<bool> is_finished_{false};

  std::mutex writing_;
  LogWriter writer_;
};

Logger* logger = nullptr;

}  // namespace

void start_logging(const LogOrders& orders) {
  logger = new Logger{orders};
  try {
    logger->start_threads();
    show_calls_to(*logger);
    if (!orders.range.empty())
      listen_to_range(orders.range, [](bool begins) { logger->on_step_range(begins); });
  } catch (const std::runtime_error& error) {
    logger->on_failure(error.what());
  }
}

}  // namespace launchbench::inject

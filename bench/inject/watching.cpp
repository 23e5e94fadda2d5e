#include "inject/watching.hpp"

#include <cuda.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <optional>
#include <thread>

#include "inject/cupti_probe.hpp"
#include "inject/handover.hpp"
#include "inject/library.hpp"
#include "inject/own_file.hpp"
#include "record/capture.hpp"
#include "record/watcher.hpp"

namespace launchbench::inject {
namespace {

constexpr std::chrono::milliseconds tick{2};
constexpr std::int64_t saving_interval_ns = 250'000'000;
constexpr std::int64_t longest_stop_ns = 2'000'000'000;

std::atomic<bool> is_exiting{false};
std::atomic<bool> is_cupti_wanted{false};  // By the program.
std::atomic<bool> is_running{false};

bool must_stop() {
  return is_exiting || is_cupti_wanted;
}

// A process keeps its number over exec, and may start CUDA again.
fs::path new_recording_in(const fs::path& folder) {
  std::string name = "recording-" + std::to_string(getpid());
  std::error_code ignored;
  while (fs::exists(folder / (name + ".json"), ignored)) name += '+';
  return folder / (name + ".json");
}

// A failure, as on a full disk, leaves the last whole recording in place.
void save(record::Recording& recording, const record::Orders& orders) {
  recording.program = program_invocation_short_name;
  recording.gpu = CuptiProbe::gpu();
  if (const std::size_t dropped = CuptiProbe::dropped_calls(); dropped > 0)
    recording.totals["too fast to log"].count = static_cast<double>(dropped);
  // Never destroyed, since the last save comes while the process ends.
  static const fs::path& path = *new fs::path{new_recording_in(orders.folder)};
  try {
    replace_file(path, record::text_of(recording));
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): there may be room later.
  }
}

void force_wait_mode(const std::string& mode) {
  const std::map<std::string, unsigned> flags{{"spin", CU_CTX_SCHED_SPIN},
                                              {"yield", CU_CTX_SCHED_YIELD},
                                              {"block", CU_CTX_SCHED_BLOCKING_SYNC}};
  int devices = 0;
  LB_CALL(driver(), cuInit, 0);
  LB_CALL(driver(), cuDeviceGetCount, &devices);
  for (CUdevice device = 0; device < devices; ++device)
    LB_CALL(driver(), cuDevicePrimaryCtxSetFlags, device, flags.at(mode));
}

void watch(record::Watcher& watcher, const record::Orders& orders) {
  save(watcher.recording(), orders);
  std::int64_t next_save_ns = 0;
  while (!must_stop() && (orders.until_ns == 0 || monotonic_ns() < orders.until_ns)) {
    std::this_thread::sleep_for(tick);
    const std::int64_t before_ns = monotonic_ns();
    if (watcher.advance() || before_ns > next_save_ns) {
      save(watcher.recording(), orders);
      // A large recording is saved more seldom.
      next_save_ns = before_ns + std::max(saving_interval_ns, 50 * (monotonic_ns() - before_ns));
    }
  }
  watcher.finish();
  if (!orders.range.empty() && !CuptiProbe::has_seen_the_range())
    throw std::runtime_error{"no NVTX range named '" + orders.range + "' began"};
}

// The watcher points to the probe, so the two stay where they were made.
class Watch {
 public:
  explicit Watch(const record::Orders& orders) : orders_{orders}, probe_{orders} { begin_if_due(); }

  // Until the window or the program ends, or the program wants CUPTI.
  record::Recording run() {
    std::string problem;
    try {
      if (!orders_.wait_mode.empty()) force_wait_mode(orders_.wait_mode);
      watch(once_begun(), orders_);
    } catch (const std::exception& error) {
      problem = error.what();
    }
    if (!is_exiting) CuptiProbe::release();
    record::Recording recording = watcher_ ? watcher_->recording() : record::Recording{};
    recording.problem = is_cupti_wanted ? cupti_was_wanted : problem;
    return recording;
  }

 private:
  void begin_if_due() {
    if (monotonic_ns() < orders_.from_ns) return;
    CuptiProbe::start_listening();
    watcher_.emplace(probe_, !orders_.range.empty());
  }

  record::Watcher& once_begun() {
    while (!watcher_) {
      if (must_stop()) throw std::runtime_error{"the program ended before --delay had passed"};
      std::this_thread::sleep_for(tick);
      begin_if_due();
    }
    return *watcher_;
  }

  record::Orders orders_;
  CuptiProbe probe_;
  std::optional<record::Watcher> watcher_;
};

// `held` is null if CUPTI could not be had, for the cause in `problem`.
void run(const record::Orders& orders, std::unique_ptr<Watch> held, const std::string& problem) {
  record::Recording recording = held ? held->run() : record::Recording{.problem = problem};
  CuptiProbe::fall_silent();
  recording.is_finished = true;
  save(recording, orders);
}

void stop_watching(std::atomic<bool>& cause) {
  cause = true;
  const std::int64_t deadline_ns = monotonic_ns() + longest_stop_ns;
  while (is_running && monotonic_ns() < deadline_ns) std::this_thread::sleep_for(tick / 2);
}

}  // namespace

void start_watching(const record::Orders& orders) {
  // CUPTI is taken here even with --delay. If it is taken while the program makes its context,
  // the first traced launch crashes. Beginning here too misses none of the program's first calls.
  std::unique_ptr<Watch> held;
  std::string problem;
  try {
    held = std::make_unique<Watch>(orders);
  } catch (const std::exception& error) {
    problem = error.what();
  }

  // The thread inherits this mask, so the program's signals never land on it.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const std::unique_ptr<sigset_t, void (*)(sigset_t*)> restore{
      &before, [](sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); }};
  is_running = true;
  std::thread{[orders, problem, own = std::move(held)]() mutable {
    try {
      run(orders, std::move(own), problem);
    } catch (const std::exception&) {
      CuptiProbe::fall_silent();
    }
    is_running = false;
  }}.detach();
  pthread_atfork(nullptr, nullptr, [] {
    is_running = false;
    CuptiProbe::fall_silent();
  });
  std::atexit([] { stop_watching(is_exiting); });
  before_program_takes_cupti([] { stop_watching(is_cupti_wanted); });
}

}  // namespace launchbench::inject

#include "inject/log/host_sampler.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <set>
#include <sstream>

#include "inject/driver.hpp"
#include "os/cores.hpp"

namespace launchbench::inject {
namespace {

using timeline::ThreadState;

constexpr std::size_t most_threads = 8;
constexpr std::size_t most_workers = 64;
constexpr std::int64_t least_time_between_workers_ns = 4'000'000;

// Empty if it cannot be read. No descriptor is kept, since the program may close and reuse it.
std::string start_of(const std::string& path) {
  std::array<char, 1024> text{};
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return "";
  const ssize_t length = read(file, text.data(), text.size());
  close(file);
  return {text.data(), static_cast<std::size_t>(std::max<ssize_t>(length, 0))};
}

bool is_a_timed_sleep(const std::string& system_call) {
  long number = -1;
  std::from_chars(system_call.data(), system_call.data() + system_call.size(), number);
  if (number == SYS_nanosleep || number == SYS_clock_nanosleep) return true;
  // Python 3.10 sleeps by selecting among no descriptors.
  return number == SYS_pselect6 && system_call.find(" 0x0 ") == system_call.find(' ');
}

// `task` is a thread's or a process's folder under /proc. Nothing once it has ended.
std::optional<ThreadState> state_of(const std::string& task) {
  const std::string status = start_of(task + "/stat");
  const std::size_t letter = status.rfind(") ") + 2;
  if (status.empty() || letter >= status.size() || status[letter] == 'Z') return std::nullopt;
  if (status[letter] == 'R') return ThreadState::running;
  if (status[letter] == 'D') return ThreadState::sleeping;
  const std::string system_call = start_of(task + "/syscall");
  if (system_call.starts_with("running")) return ThreadState::running;
  return is_a_timed_sleep(system_call) ? ThreadState::sleeping : ThreadState::awaiting;
}

std::string folder_of(timeline::ThreadId thread) {
  return "/proc/self/task/" + std::to_string(thread);
}

std::int64_t rest_for_each_ns_of_work() {
  const bool has_cores_to_spare = usable_cores() > 2;
  return has_cores_to_spare ? 15 : 100;
}

}  // namespace

HostSampler::HostSampler(EventLog& log, std::int64_t start_ns)
    : log_{log},
      pace_of_threads_{start_ns, rest_for_each_ns_of_work()},
      pace_of_workers_{pace_of_threads_},
      random_{static_cast<std::minstd_rand::result_type>(start_ns)} {}

void HostSampler::follow_this_thread(timeline::ThreadId thread) {
  const Followed own{thread, python_thread()};
  const std::scoped_lock lock{mutex_};
  std::erase_if(followed_, [&](const Followed& each) { return each.thread == thread; });
  if (followed_.size() == most_threads) {
    // A framework's pool must not push out the thread that has the user's lines.
    const auto native = std::ranges::find(followed_, 0U, &Followed::python_thread);
    followed_.erase(native != followed_.end() ? native : followed_.begin());
  }
  followed_.push_back(own);
}

void HostSampler::sample_threads(const std::vector<Followed>& threads, std::int64_t now_ns) {
  for (const Followed& each : threads) {
    // The frames first: they change sooner than the state.
    const timeline::Site site = python_.site_of(each.python_thread);
    if (const auto state = state_of(folder_of(each.thread))) {
      log_.add(timeline::HostSample{now_ns, each.thread, *state, log_.id_of(site)});
      continue;
    }
    const std::scoped_lock lock{mutex_};
    std::erase_if(followed_, [&](const Followed& other) { return other.thread == each.thread; });
  }
}

void HostSampler::sample_workers(const std::vector<Followed>& threads) {
  std::set<timeline::ThreadId> parents{getpid()};
  for (const Followed& each : threads) parents.insert(each.thread);
  for (const timeline::ThreadId parent : parents) {
    std::istringstream children{start_of(folder_of(parent) + "/children")};
    for (std::int32_t pid = 0; children >> pid;) {
      const auto state = state_of("/proc/" + std::to_string(pid));
      const std::scoped_lock lock{mutex_};
      if (!state || (workers_.size() == most_workers && !workers_.contains(pid))) continue;
      timeline::WorkerLoad& load = workers_[pid];
      load = {pid, load.looks + 1, load.busy + (*state != ThreadState::awaiting ? 1 : 0)};
    }
  }
}

void HostSampler::sample_if_due(std::int64_t now_ns) {
  const auto threads = [&] {
    const std::scoped_lock lock{mutex_};
    return followed_;
  }();
  if (now_ns >= threads_due_ns_ && log_.keeps_calls) {
    sample_threads(threads, now_ns);
    const std::int64_t end_ns = monotonic_ns();
    const std::int64_t rest_ns = pace_of_threads_.rest_after(now_ns, end_ns);
    // A regular rest would fall into step with a steady loop.
    threads_due_ns_ = end_ns + std::uniform_int_distribution<std::int64_t>{0, 2 * rest_ns}(random_);
  }
  if (now_ns >= workers_due_ns_) {
    const std::int64_t began_ns = monotonic_ns();
    sample_workers(threads);
    const std::int64_t end_ns = monotonic_ns();
    workers_due_ns_ = end_ns + std::max(least_time_between_workers_ns,
                                        pace_of_workers_.rest_after(began_ns, end_ns));
  }
}

std::vector<timeline::WorkerLoad> HostSampler::take_worker_loads() {
  const std::scoped_lock lock{mutex_};
  std::vector<timeline::WorkerLoad> loads;
  for (const auto& [pid, load] : workers_) loads.push_back(load);
  workers_.clear();
  return loads;
}

}  // namespace launchbench::inject

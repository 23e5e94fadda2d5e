#pragma once

#include <sys/resource.h>

#include <chrono>
#include <ctime>

namespace launchbench {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

inline double ns_between(Clock::time_point start, Clock::time_point stop) {
  return std::chrono::duration<double, std::nano>{stop - start}.count();
}
inline double ns_since(Clock::time_point start) {
  return ns_between(start, Clock::now());
}
inline double seconds_since(Clock::time_point start) {
  return Seconds{Clock::now() - start}.count();
}
inline Clock::time_point after(Seconds delay) {
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(delay);
}

template <class Call>
double time_ns(const Call& call) {
  const auto start = Clock::now();
  call();
  return ns_since(start);
}

inline void spin_until(Clock::time_point deadline) {
  while (Clock::now() < deadline) {
  }
}

/// Reads a POSIX clock, such as CLOCK_THREAD_CPUTIME_ID.
inline long long posix_clock_ns(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * 1'000'000'000LL + now.tv_nsec;
}

/// How often a thread of this process has gone to sleep, and so had to be woken.
inline long sleeps_so_far() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_nvcsw;
}

}  // namespace launchbench

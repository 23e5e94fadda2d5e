#include "os/interrupt.hpp"

#include <atomic>
#include <csignal>

#include "os/errors.hpp"

namespace launchbench {
namespace {
std::atomic<bool> stop_requested{false};
}

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int) { stop_requested = true; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);  // Respects nohup.
  std::signal(SIGXFSZ, SIG_IGN);
}

void throw_if_interrupted() {
  if (stop_requested) throw Interrupted{};
}

}  // namespace launchbench

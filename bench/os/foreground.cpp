#include "os/foreground.hpp"

#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <csignal>
#include <system_error>

#include "os/process.hpp"

namespace launchbench {
namespace {

constexpr std::array relayed_signals{SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
std::atomic<pid_t> running{0};

// The terminal signals the whole group, so the program has had those already.
void relay(int signal, siginfo_t* info, void* /*context*/) {
  if (info->si_code != SI_KERNEL && running > 0) kill(running, signal);
}

}  // namespace

ForegroundProgram::ForegroundProgram(const std::vector<std::string>& arguments,
                                     const std::vector<std::string>& variables) {
  for (const int signal : relayed_signals) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;  // As under nohup; the program inherits that.
    action.sa_sigaction = relay;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
  const auto merged = environment_with(variables);
  const auto argv = pointers_to(arguments);
  const int error =
      posix_spawnp(&pid_, argv.front(), nullptr, nullptr, argv.data(), pointers_to(merged).data());
  if (error != 0)
    throw std::system_error{error, std::generic_category(), "cannot start " + arguments.front()};
  running = pid_;
}

std::optional<int> ForegroundProgram::exit_status(bool waits) {
  int status = 0;
  if (!status_ && waitpid(pid_, &status, waits ? 0 : WNOHANG) == pid_) {
    running = 0;
    status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }
  return status_;
}

}  // namespace launchbench

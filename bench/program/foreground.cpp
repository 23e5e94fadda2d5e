#include "program/foreground.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <system_error>

#include "os/process.hpp"

namespace launchbench::program {
namespace {

std::atomic<pid_t> running{0};
std::atomic<const SignalWitness*> witness{nullptr};

void relay(int signal) {
  const int errno_before = errno;
  const pid_t program = running;
  const bool went_to_our_group = program > 0 && witness.load()->also_got(signal);
  // The program may have left the group.
  const bool has_got_it = went_to_our_group && getpgid(program) == getpgrp();
  if (program > 0 && !has_got_it) kill(program, signal);
  errno = errno_before;
}

}  // namespace

ForegroundProgram::ForegroundProgram(const std::vector<std::string>& arguments,
                                     const std::vector<std::string>& variables) {
  for (const int signal : relayed_signals) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;  // As under nohup; the program inherits that.
    action.sa_handler = relay;
    action.sa_flags = SA_RESTART;
    // One question to the witness at a time.
    sigfillset(&action.sa_mask);
    sigaction(signal, &action, nullptr);
  }
  const auto merged = environment_with(variables);
  const auto argv = pointers_to(arguments);
  start_ns_ = posix_clock_ns(CLOCK_MONOTONIC);
  const int error =
      posix_spawnp(&pid_, argv.front(), nullptr, nullptr, argv.data(), pointers_to(merged).data());
  if (error != 0)
    throw std::system_error{error, std::generic_category(), "cannot start " + arguments.front()};
  witness = &witness_;
  running = pid_;
}

ForegroundProgram::~ForegroundProgram() {
  running = 0;
}

std::optional<int> ForegroundProgram::exit_status(bool waits) {
  int status = 0;
  if (!status_ && waitpid(pid_, &status, waits ? 0 : WNOHANG) == pid_) {
    running = 0;
    end_ns_ = posix_clock_ns(CLOCK_MONOTONIC);
    status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }
  return status_;
}

}  // namespace launchbench::program

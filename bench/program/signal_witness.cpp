#include "program/signal_witness.hpp"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/process.hpp"

namespace launchbench::program {
namespace {

// A scheduler signals the processes of a job one by one, so the witness may get its turn later.
constexpr timespec patience{0, 50'000'000};

}  // namespace

SignalWitness::SignalWitness() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  socket_ = FileDescriptor{ends[0]};
  const FileDescriptor theirs{ends[1]};

  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  // It must not keep a pipe open that the program's reader waits on.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_adddup2(&streams, theirs.get(), stream);
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int signal : relayed_signals) sigaddset(&blocked, signal);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  // Under another name, so that `pkill launchbench` is a signal to us alone.
  const std::vector<std::string> arguments{"witness", witness_command};
  if (posix_spawn(&pid_, "/proc/self/exe", &streams, &attributes, pointers_to(arguments).data(),
                  environ) != 0)
    pid_ = 0;
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&streams);
}

SignalWitness::~SignalWitness() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool SignalWitness::also_got(int signal) const {
  auto byte = static_cast<char>(signal);
  return send(socket_.get(), &byte, 1, MSG_NOSIGNAL) == 1 &&
         recv(socket_.get(), &byte, 1, 0) == 1 && byte != 0;
}

void serve_as_witness() {
  for (char signal = 0; read(STDIN_FILENO, &signal, 1) == 1;) {
    sigset_t asked;
    sigemptyset(&asked);
    sigaddset(&asked, signal);
    const char answer = sigtimedwait(&asked, nullptr, &patience) == signal ? 1 : 0;
    if (write(STDIN_FILENO, &answer, 1) != 1) return;
  }
}

}  // namespace launchbench::program

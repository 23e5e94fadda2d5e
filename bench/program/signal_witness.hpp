// A signal does not say whether it was sent to us or to our process group. One to the group has
// reached the program too, and must not be passed on. So a small process stays in the group, and
// tells which signals came to it as well.
#pragma once

#include <sys/types.h>

#include <array>
#include <csignal>

#include "os/files.hpp"

namespace launchbench::program {

inline constexpr std::array relayed_signals{SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
/// The argument with which this program is started as the witness.
inline constexpr const char* witness_command = "--signal-witness";

class SignalWitness {
 public:
  /// If it cannot be started, it has seen no signal.
  SignalWitness();
  SignalWitness(const SignalWitness&) = delete;
  SignalWitness& operator=(const SignalWitness&) = delete;
  ~SignalWitness();

  /// A signal handler may call this.
  [[nodiscard]] bool also_got(int signal) const;

 private:
  pid_t pid_{0};
  FileDescriptor socket_;
};

/// The witness's own part. It answers on standard input, until that is closed.
void serve_as_witness();

}  // namespace launchbench::program

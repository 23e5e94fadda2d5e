#include "os/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <fstream>
#include <iterator>
#include <thread>

#include "os/interrupt.hpp"

namespace launchbench {
namespace {

constexpr auto poll_interval = std::chrono::microseconds{500};
constexpr int exit_cannot_execute = 127;

pid_t spawn(const Command& command) {
  const auto variables = environment_with(command.environment);
  const auto argv = pointers_to(command.arguments);
  const auto envp = pointers_to(variables);
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) throw_file_error("cannot start", command.arguments.front());
  // A group of its own: Ctrl-C reaches only the parent, and one kill ends all descendants.
  setpgid(child, child);
  if (child > 0) return child;

  ignore_interrupts();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(exit_cannot_execute);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(command.output_fd, STDOUT_FILENO);
  dup2(command.output_fd, STDERR_FILENO);
  if (command.inherited_fd >= 0) fcntl(command.inherited_fd, F_SETFD, 0);
  if (command.folder.empty() || chdir(command.folder.c_str()) == 0) {
    execve(argv.front(), argv.data(), envp.data());
  }
  _exit(exit_cannot_execute);
}

std::vector<pid_t> own_children() {
  std::ifstream list{fmt::format("/proc/self/task/{}/children", getpid())};
  return {std::istream_iterator<pid_t>{list}, {}};
}

// Each death may hand over more orphans.
void kill_all_children() noexcept {
  const auto deadline = after(Seconds{5});
  for (auto children = own_children(); !children.empty() && Clock::now() < deadline;
       children = own_children()) {
    for (const pid_t child : children) {
      kill(child, SIGKILL);
      waitpid(child, nullptr, WNOHANG);
    }
    std::this_thread::sleep_for(poll_interval);
  }
}

}  // namespace

std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const auto& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::vector<std::string>& overrides) {
  std::vector<std::string> merged = overrides;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string_view key = text.substr(0, text.find('=') + 1);
    if (std::ranges::none_of(overrides, [&](const auto& own) { return own.starts_with(key); })) {
      merged.emplace_back(text);
    }
  }
  return merged;
}

Process::Process(const Command& command) : pid_{spawn(command)} {}

bool Process::ended() {
  int status = 0;
  if (!status_ && waitpid(pid_, &status, WNOHANG) != 0) status_ = status;
  return status_.has_value();
}

bool Process::wait_until(Clock::time_point deadline) {
  while (!ended() && Clock::now() < deadline) {
    throw_if_interrupted();
    std::this_thread::sleep_for(poll_interval);
  }
  return ended();
}

void Process::kill() noexcept {
  ::kill(-pid_, SIGKILL);
  // A process stuck inside the GPU driver may never go; that must not hold the results hostage.
  const auto deadline = after(Seconds{30});
  while (!ended() && Clock::now() < deadline) std::this_thread::sleep_for(poll_interval);
  // What it started comes to an OrphanKeeper, and must be gone before its files are removed.
  while (waitpid(-pid_, nullptr, WNOHANG) >= 0 && Clock::now() < deadline) {
    std::this_thread::sleep_for(poll_interval);
  }
}

bool Process::was_killed() const {
  return status_ && WIFSIGNALED(*status_) && WTERMSIG(*status_) == SIGKILL;
}

std::string Process::how_it_ended() const {
  if (!status_) return "stopped answering";
  const int status = *status_;
  if (!WIFSIGNALED(status)) return fmt::format("exited with status {}", WEXITSTATUS(status));
  const int signal = WTERMSIG(status);
  const char* name = sigabbrev_np(signal);
  return fmt::format("was killed by SIG{} ({})", name != nullptr ? name : "NAL", strsignal(signal));
}

OrphanKeeper::OrphanKeeper() {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

OrphanKeeper::~OrphanKeeper() {
  if (was_interrupted()) kill_all_children();
  prctl(PR_SET_CHILD_SUBREAPER, 0);
}

Finished run_to_end(Command command, Seconds limit) {
  const FileDescriptor log{memfd_create("output", MFD_CLOEXEC)};
  if (log.get() < 0) throw_file_error("cannot keep the output of", command.arguments.front());
  command.output_fd = log.get();
  Process process{command};
  Finished finished{.timed_out = !process.wait_until(after(limit))};
  finished.succeeded = process.succeeded();
  finished.output.resize(std::size_t{1} << 20U);
  const auto length = pread(log.get(), finished.output.data(), finished.output.size(), 0);
  finished.output.resize(static_cast<std::size_t>(std::max<ssize_t>(length, 0)));
  return finished;
}

}  // namespace launchbench

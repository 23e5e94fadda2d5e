#include "run/worker_process.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <thread>

#include "os/errors.hpp"
#include "os/interrupt.hpp"

namespace launchbench {
namespace {

// Starting the driver can take many seconds on a large node, and is no fault of the case.
constexpr Seconds start_limit{120};
constexpr Seconds exit_limit{60};
// A scheduler that kills a job may reach the worker first; that is no fault of the case either.
constexpr Seconds kill_grace{0.25};
constexpr std::chrono::milliseconds poll_slice{50};

std::pair<FileDescriptor, FileDescriptor> socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_file_error("cannot open a socket to", "a worker");
  }
  return {FileDescriptor{ends[0]}, FileDescriptor{ends[1]}};
}

}  // namespace

WorkerProcess::WorkerProcess() : WorkerProcess{socket_pair()} {}

WorkerProcess::WorkerProcess(std::pair<FileDescriptor, FileDescriptor> sockets)
    : channel_{std::move(sockets.first)},
      process_{
          {.arguments = {own_executable(), worker_command, std::to_string(sockets.second.get())},
           .inherited_fd = sockets.second.get()}} {}

Reply WorkerProcess::ask(const Request& request, Seconds timeout,
                         const std::function<void(const Reply&)>& on_reply) {
  const auto lost = [&](Outcome outcome, std::string note) {
    process_.kill();
    return Reply{.record = unmeasured(outcome, request.subject.point.timer, std::move(note)),
                 .retire = true};
  };
  channel_.send(request);
  Seconds limit = start_limit;
  auto deadline = after(limit);
  while (true) {
    throw_if_interrupted();
    // Looked at first: a reply that was sent just before the end must still be read.
    const bool ended = process_.ended();
    std::optional<Reply> reply;
    try {
      reply = channel_.receive_reply(poll_slice);
    } catch (const std::exception&) {
      return lost(Outcome::crashed, "the worker sent a garbled message");
    }
    if (reply) {
      if (on_reply) on_reply(*reply);
      if (reply->finished) return std::move(*reply);
      limit = timeout;
      deadline = after(limit);
    } else if (ended || channel_.closed()) {
      process_.wait_until(after(exit_limit));
      if (process_.was_killed()) std::this_thread::sleep_for(kill_grace);
      throw_if_interrupted();
      return lost(Outcome::crashed, "the worker " + process_.how_it_ended());
    } else if (Clock::now() >= deadline) {
      // Only after looking for a reply: this process may have been suspended meanwhile.
      break;
    }
  }
  return lost(Outcome::timeout,
              fmt::format("no result within {:g} s, so the worker was killed; raise --timeout if "
                          "the case is only slow",
                          limit.count()));
}

bool WorkerProcess::make_context(int device) {
  const Request request{.kind = Request::Kind::make_context, .settings = {.device = device}};
  const Reply reply = ask(request, start_limit);
  return reply.gpu_problem.empty() && !reply.retire;
}

void WorkerProcess::dismiss() {
  let_go();
  process_.wait_until(after(exit_limit));
}

std::vector<Device> WorkerProcess::list_devices(bool check_code) {
  const auto kind = check_code ? Request::Kind::check_devices : Request::Kind::list_devices;
  Reply reply = ask({.kind = kind}, start_limit);
  if (reply.devices.empty()) {
    throw NoGpu{reply.gpu_problem.empty() ? reply.record.note : reply.gpu_problem};
  }
  return std::move(reply.devices);
}

}  // namespace launchbench

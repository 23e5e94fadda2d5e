// What the supervisor and a worker say to each other: one JSON object a line, on a socket of
// their own, since kernels may print.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/case.hpp"
#include "core/device.hpp"
#include "core/record.hpp"
#include "core/trace_event.hpp"
#include "os/clock.hpp"
#include "os/files.hpp"

namespace launchbench {

struct Request {
  enum class Kind : std::uint8_t { run_case, make_context, list_devices, check_devices };

  Kind kind{Kind::run_case};
  Case subject{};
  Settings settings{};
};

/// Whether the worker has a context before the case begins.
inline bool needs_open_session(const Case& subject) {
  return subject.needs_gpu() && subject.stage != Stage::fresh_process;
}

/// A worker sends one reply when it is ready to begin a case, and one when it has finished.
struct Reply {
  bool finished{true};
  Record record{.outcome = Outcome::skipped};
  std::vector<Device> devices{};
  std::string gpu_problem{};
  bool retire{false};  ///< The worker must not be given another case.
  std::vector<TraceEvent> trace{};
  bool was_unlucky{false};  ///< The case failed by a chance that another process may not have.
  /// What it took to start a worker on the GPU for this case, or 0. The supervisor fills it in.
  double start_seconds{0};
};

class Channel {
 public:
  explicit Channel(FileDescriptor socket) : socket_{std::move(socket)} {}

  /// Sending to a peer that has gone is no error: the next receive shows it.
  void send(const Request& request);
  void send(const Reply& reply);
  /// Waits for a request; nothing once the supervisor has hung up.
  std::optional<Request> receive_request();
  /// Nothing when no whole reply came within `wait`. Throws for a line that is no reply.
  std::optional<Reply> receive_reply(std::chrono::milliseconds wait);
  [[nodiscard]] bool closed() const { return closed_; }
  void hang_up() { socket_ = FileDescriptor{}; }

 private:
  void send_line(std::string line);
  std::optional<std::string> receive_line(int wait_ms);

  FileDescriptor socket_;
  std::string pending_;
  bool closed_{false};
};

}  // namespace launchbench

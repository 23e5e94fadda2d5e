#include "worker/worker.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "core/registry.hpp"
#include "cuda/attached_tool.hpp"
#include "cuda/device_query.hpp"
#include "cuda/ranges.hpp"
#include "kernels/spin.hpp"
#include "launchbench/trial.hpp"
#include "os/errors.hpp"
#include "run/selfcheck.hpp"

namespace launchbench {
namespace {

void selfcheck_body(Trial& trial) {
  const std::chrono::microseconds length{trial.param<int>("us")};
  const bool on_host = trial.timer() == Timer::enqueue;
  const auto gpu_ns = static_cast<std::uint64_t>(std::chrono::nanoseconds{length}.count());
  trial.measure([&](cudaStream_t stream) {
    // What the enqueue timer should see is time on the host; the kernel is as long for all five.
    if (on_host) spin_until(Clock::now() + length);
    kernels::spin(gpu_ns, nullptr, stream);
  });
}

// A tool, a trace or blocking launches would slow the chain of kernels themselves.
bool is_watched_for_slowdown(const Case& subject, const Settings& settings) {
  return subject.stage == Stage::gpu && !settings.trace && !attached_tool() && !launches_block();
}

// For the cases that could not say so beforehand.
std::vector<Device> gpu_used_by(const Case& subject, const Settings& settings,
                                const Execution& execution) {
  if (execution.device) return {*execution.device};
  if (subject.stage == Stage::fresh_process && !execution.tainted)
    return {describe_device(settings.device)};
  return {};
}

}  // namespace

Worker::Worker(std::map<std::string, Body> bodies) : bodies_{std::move(bodies)} {
  bodies_[selfcheck_family] = selfcheck_body;
}

const Body& Worker::body_of(const Case& subject) const {
  if (const auto own = bodies_.find(subject.body); own != bodies_.end()) return own->second;
  for (const Family& family : all_families()) {
    if (family.declaration.name == subject.body) return family.body;
  }
  throw std::runtime_error{"this program has no " + subject.body};
}

Execution Worker::execute(const Case& subject, const Settings& settings) {
  if (subject.stage == Stage::plain) return execute_plain(subject, settings);
  if (subject.stage == Stage::cupti) gpu_.keep_cupti();
  return execute_declared(subject, settings, body_of(subject), gpu_);
}

Reply Worker::answer_case(const Case& subject, const Settings& settings, Channel& channel) {
  // The case's time limit starts with this reply, so the context is made first.
  Reply ready{.finished = false};
  if (needs_open_session(subject))
    ready.devices = {context_of(gpu_.open(settings.device)).device()};
  cupti::Recorder* tracer =
      settings.trace && needs_open_session(subject) ? gpu_.keep_cupti() : nullptr;
  if (tracer != nullptr) tracer->keep_timeline();
  if (settings.trace) start_recording_ranges();
  SlowdownWatch* watch =
      is_watched_for_slowdown(subject, settings) ? &gpu_.slowdown_watch() : nullptr;
  channel.send(ready);

  Execution execution = execute(subject, settings);
  Reply reply{.devices = gpu_used_by(subject, settings, execution),
              .trace = take_recorded_ranges(),
              .was_unlucky = execution.was_unlucky};
  reply.record = std::move(execution.record);
  if (execution.tainted || subject.stage == Stage::fresh_process) {
    reply.retire = true;
    return reply;
  }
  if (watch != nullptr) reply.retire = watch->has_slowed();
  if (tracer != nullptr)
    std::ranges::move(tracer->take_timeline(), std::back_inserter(reply.trace));
  return reply;
}

Reply Worker::answer(const Request& request, Channel& channel) {
  try {
    if (request.kind == Request::Kind::run_case)
      return answer_case(request.subject, request.settings, channel);
    if (request.kind == Request::Kind::make_context) {
      activate_device(describe_device(request.settings.device));
      return {};
    }
    return {.devices = list_devices(request.kind == Request::Kind::check_devices)};
  } catch (const NoGpu& problem) {
    return {.gpu_problem = problem.what()};
  } catch (const std::exception& error) {
    return {.record = unmeasured(Outcome::failed, request.subject.point.timer, error.what()),
            .retire = true};
  }
}

void Worker::serve(int socket) {
  fcntl(socket, F_SETFD, FD_CLOEXEC);
  Channel channel{FileDescriptor{socket}};
  while (const auto request = channel.receive_request()) {
    const Reply reply = answer(*request, channel);
    std::fflush(stdout);
    channel.send(reply);
  }
  if (gpu_.context() == nullptr) return;
  // A tool flushes its buffers when the context ends. Otherwise the kernel frees it all sooner.
  if (!attached_tool()) _exit(0);
  bodies_.clear();
  gpu_.close();
  static_cast<void>(cudaDeviceReset());
}

Execution Worker::run_here(const Case& subject, const Settings& settings) {
  // Such a case may reset the device, which would destroy the session's stream under it.
  if (subject.stage == Stage::fresh_process) gpu_.close();
  if (needs_open_session(subject)) gpu_.open(settings.device);
  Execution execution = execute(subject, settings);
  if (subject.stage == Stage::fresh_process) gpu_.close();
  return execution;
}

}  // namespace launchbench

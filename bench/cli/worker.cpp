// The side of the program that touches the GPU: a worker, and `debug`, which is one without a
// supervisor.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "cli/commands.hpp"
#include "cli/measuring.hpp"
#include "cli/selfcheck.hpp"
#include "core/statistics.hpp"
#include "gpu/activity.hpp"
#include "gpu/attached_tool.hpp"
#include "gpu/device_query.hpp"
#include "gpu/errors.hpp"
#include "gpu/google_state.hpp"
#include "gpu/gpu_context.hpp"
#include "gpu/ranges.hpp"
#include "os/errors.hpp"
#include "output/table.hpp"
#include "run/google_runner.hpp"
#include "run/protocol.hpp"
#include "tune/trials.hpp"

namespace launchbench {
namespace {

Body body_of(const Case& subject) {
  if (subject.body == selfcheck_family) return selfcheck_body;
  if (subject.body == tune::body_key) return tune::run_trial;
  const auto& families = declared_families();
  const auto found = std::ranges::find(
      families, subject.body, [](const Family& family) { return family.declaration.name; });
  if (found == families.end()) throw std::runtime_error{"this program has no " + subject.body};
  return found->body;
}

Execution run_plain(const Case& subject, const Settings& settings) {
  // The benchmark may allocate before it reaches our timers, so it needs the device now.
  if (settings.device != 0) GpuContext::open(settings.device);
  GoogleExchange& exchange = google_exchange() = {.settings = settings};
  const Range range{subject.name};
  Execution execution;
  try {
    execution.record = run_plain_benchmark(subject.name, settings, [&]() -> std::optional<double> {
      if (!exchange.last || exchange.last->record.samples_ns.empty()) return std::nullopt;
      return median(exchange.last->record.samples_ns);
    });
  } catch (const BeyondThisMachine& error) {
    return {unmeasured(Outcome::skipped, Timer::host, error.what()), true};
  } catch (const std::exception& error) {
    return {unmeasured(Outcome::failed, Timer::host, error.what()), true};
  }
  if (!exchange.gpu_problem.empty()) throw NoGpu{exchange.gpu_problem};
  if (exchange.last && exchange.last->record.outcome != Outcome::measured) return *exchange.last;
  if (exchange.last && execution.record.outcome == Outcome::measured) {
    // Keeps the benchmark's own counters beside our samples.
    execution.record.metrics.erase("cpu_percent");
    exchange.last->record.metrics.merge(execution.record.metrics);
    execution = *exchange.last;
  }
  execution.tainted = execution.tainted || activity::started() ||
                      (exchange.last && is_failure(execution.record.outcome));
  return execution;
}

Execution run_case(const Case& subject, const Settings& settings) {
  if (subject.stage == Stage::plain) return run_plain(subject, settings);
  Execution execution;
  execution.record = run_declared_case(subject.name, [&] {
    execution = execute(subject, settings, body_of(subject));
    return execution.record;
  });
  return execution;
}

Reply answer_case(const Request& request, Channel& channel) {
  const auto& [kind, subject, settings] = request;
  const bool fresh = subject.stage == Stage::fresh_process;
  Reply ready{.finished = false};
  if (subject.needs_gpu() && !fresh) ready.devices = {GpuContext::open(settings.device).device()};
  const bool traces_gpu =
      settings.trace && !ready.devices.empty() && !attached_tool() && activity::start().empty();
  if (traces_gpu) activity::keep_timeline();
  if (settings.trace) start_recording_ranges();
  const bool watched =
      subject.stage == Stage::gpu && !traces_gpu && !attached_tool() && !launches_block();
  Pace* pace = watched ? &GpuContext::current()->pace() : nullptr;
  channel.send(ready);

  Execution execution = run_case(subject, settings);
  Reply reply{.record = std::move(execution.record),
              .retire = execution.tainted || fresh || (pace != nullptr && pace->has_slowed()),
              .trace = take_recorded_ranges()};
  if (traces_gpu && !execution.tainted) {
    std::ranges::move(activity::take_timeline(), std::back_inserter(reply.trace));
  }
  if (!execution.tainted &&
      (fresh || (ready.devices.empty() && GpuContext::current() != nullptr))) {
    reply.devices = {fresh ? describe_device(settings.device) : GpuContext::current()->device()};
  }
  return reply;
}

Reply answer(const Request& request, Channel& channel) {
  try {
    if (request.kind == Request::Kind::run_case) return answer_case(request, channel);
    return {.devices = list_devices(request.kind == Request::Kind::check_devices)};
  } catch (const NoGpu& problem) {
    return {.gpu_problem = problem.what()};
  } catch (const std::exception& error) {
    return {.record = unmeasured(Outcome::failed, request.subject.point.timer, error.what()),
            .retire = true};
  }
}

}  // namespace

ExitCode serve_as_worker(int socket) {
  fcntl(socket, F_SETFD, FD_CLOEXEC);
  Channel channel{FileDescriptor{socket}};
  while (const auto request = channel.receive_request()) {
    const Reply reply = answer(*request, channel);
    std::fflush(stdout);
    channel.send(reply);
  }
  if (GpuContext::current() == nullptr) return exit_ok;
  // A tool flushes its buffers when the context ends. Otherwise the kernel frees it all sooner.
  if (!attached_tool()) _exit(exit_ok);
  static_cast<void>(cudaDeviceReset());
  return exit_ok;
}

ExitCode debug_command(const Options& options) {
  const auto cases = select_cases(declared_families(), {}, options.selection);
  const Settings settings{.device = device_number(options.device), .launches = 1};
  Console console = Console::standard();
  ExitCode code = exit_ok;
  for (const Case& subject : cases) {
    if (subject.needs_gpu() && subject.stage != Stage::fresh_process) {
      GpuContext::open(settings.device);
    }
    const auto [record, tainted] = run_case(subject, settings);
    const bool ran = record.outcome == Outcome::measured;
    console.line(subject.name + ": " + (ran ? "ran" : record.note));
    if (is_failure(record.outcome)) code = exit_failed;
    if (tainted) break;
  }
  return code;
}

}  // namespace launchbench

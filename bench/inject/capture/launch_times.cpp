#include "inject/capture/launch_times.hpp"

#include <thread>

#include "inject/capture/reachable.hpp"
#include "inject/driver.hpp"
#include "timeline/call_context.hpp"

namespace launchbench::inject {
namespace {

constexpr std::chrono::microseconds between_looks_at_the_gate{200};

}  // namespace

Likeness likeness_of(const LaunchCall& launch) {
  using timeline::mixed;
  Likeness likeness = mixed(std::bit_cast<std::uint64_t>(launch.function),
                            static_cast<std::uint64_t>(launch.shape.shared_bytes));
  for (const Shape& shape : {launch.shape.grid, launch.shape.block, launch.shape.cluster}) {
    for (const std::int64_t side : shape)
      likeness = mixed(likeness, static_cast<std::uint64_t>(side));
  }
  std::size_t index = 0;
  for (const ParameterPlace& place : parameter_places(launch.function)) {
    const auto bytes = launch.parameter(index++, place);
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(std::uint64_t)) {
      std::uint64_t word = 0;
      std::memcpy(&word, &bytes[at], std::min(sizeof word, bytes.size() - at));
      likeness = mixed(likeness, is_a_device_address(word) ? 0 : word);
    }
  }
  return likeness;
}

bool LaunchTimes::time(DriverCall& call, CUstream stream, std::uint64_t key) {
  // The call may itself wait for the GPU, and so for the gate.
  const std::jthread watchdog{[this](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      std::this_thread::sleep_for(between_looks_at_the_gate);
      timer_.open_overdue_gate(monotonic_ns());
    }
  }};
  CUcontext context = nullptr;
  LB_DRIVER(cuCtxGetCurrent, &context);
  std::optional<GpuTimer::Bracket> bracket;
  {
    const CaptureSafety safety;
    bracket = timer_.begin(context, stream, true);
  }
  const bool has_succeeded = call.make();
  if (!bracket) return has_succeeded;

  // The timer tells readings apart by a number, which must not be 0.
  std::unique_lock lock{mutex_};
  readings_.push_back({key});
  const auto number = std::ssize(readings_);
  lock.unlock();
  const CaptureSafety safety;
  timer_.end(*bracket, has_succeeded ? std::optional<std::int64_t>{number} : std::nullopt);
  return has_succeeded;
}

void LaunchTimes::note(const timeline::Timing& timing) {
  // Any other reading includes the host's time in the call.
  if (timing.method != timeline::TimingMethod::gated_events) return;
  const std::scoped_lock lock{mutex_};
  readings_.at(static_cast<std::size_t>(timing.call_ns) - 1).ns = static_cast<double>(timing.ns);
}

std::vector<double> LaunchTimes::ns_under(std::uint64_t key) {
  if (timer_.has_readings_due()) {
    const CaptureSafety safety;
    timer_.collect();
  }
  const std::scoped_lock lock{mutex_};
  std::vector<double> times_ns;
  for (const Reading& reading : readings_) {
    if (reading.key == key && reading.ns) times_ns.push_back(*reading.ns);
  }
  return times_ns;
}

void LaunchTimes::end_context(DriverCall& call) {
  timer_.while_paused([&] {
    call.make();
    // Forgetting a context that lives on costs only a few events.
    return [](CUcontext /*context*/, CUdevice /*device*/) { return true; };
  });
}

}  // namespace launchbench::inject

#include "python/native/measuring.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <mutex>
#include <utility>

#include "core/case.hpp"
#include "core/counter_names.hpp"
#include "core/statistics.hpp"
#include "cuda/attached_tool.hpp"
#include "cuda/device_query.hpp"
#include "cuda/driver.hpp"
#include "cupti/counters.hpp"
#include "cupti/recorder.hpp"
#include "os/clock.hpp"
#include "python/native/current_device.hpp"
#include "timing/gpu_context.hpp"
#include "timing/roofs.hpp"
#include "timing/stream_coverage.hpp"
#include "timing/sustained.hpp"

namespace launchbench::python {
namespace {

constexpr std::size_t surveyed_calls = 3;
// A call that waits for the GPU costs this much.
constexpr double longest_hold_ns = 20e6;

// Recursive, so that a callable that measures gets the session's error.
std::recursive_mutex one_at_a_time;

// A wait would give an unused GPU a context.
bool is_in_use(int device) {
  // NOLINTNEXTLINE(readability-identifier-naming): the driver's name.
  const LB_DRIVER_FUNCTION(cuDevicePrimaryCtxGetState);
  unsigned flags = 0;
  int is_active = 0;
  LB_CHECK(cuDevicePrimaryCtxGetState(device, &flags, &is_active));
  return is_active != 0;
}

// The timers that stand in for CUPTI would miss work on other streams, so none does here.
std::shared_ptr<cupti::Recorder> recorder_for(const Request& request, std::string& note) {
  if (!reads_gpu_clock(request.timer) || request.avoids_cupti || attached_tool()) return nullptr;
  try {
    return cupti::Recorder::share(true);
  } catch (const cupti::Unavailable& cause) {
    if (request.timer == Timer::kernel)
      throw cupti::Unavailable{fmt::format("{}; timer='event' does without it", cause.what())};
    note = fmt::format("{}, so work on another stream would be missed", cause.what());
    return nullptr;
  }
}

int device_used_by(const Work& work, cupti::Recorder* recorder) {
  if (recorder == nullptr || count_devices() == 1) return current_device();
  if (work.prepare) work.prepare(nullptr);
  wait_for_gpus();
  recorder->end_batch();
  recorder->start_batch(true);
  try {
    work.launch(nullptr);
    wait_for_gpus();
  } catch (...) {
    recorder->abandon_batch();
    throw;
  }
  std::set<int> devices;
  for (const cupti::Origin& origin : recorder->end_batch().origins) devices.insert(origin.device);
  if (devices.size() > 1)
    throw std::runtime_error{"the call uses several GPUs; measure the part of each"};
  return devices.empty() ? current_device() : *devices.begin();
}

// Kept, since a new one takes longer than a measurement. Never freed: CUDA may end first.
Session& session_for_the_default_stream() {
  static auto* const sessions = new std::map<int, Session>;
  Session& session = sessions->try_emplace(current_device(), cudaStreamLegacy).first->second;
  if (context_of(session).life().has_ended()) session = Session{cudaStreamLegacy};
  return session;
}

bool stays_on_the_stream(const std::vector<KernelTime>& kernels, Session& session) {
  const auto open_gate = [&](cudaStream_t stream) {
    context_of(session).gate().hold(stream, 1e6, [] {});
  };
  const Work work{.launch = open_gate, .gate = false};
  const auto own =
      session.measure(work, {.samples = 1, .names_kernels = true}).kernels.at(0).streams;
  return std::ranges::all_of(kernels,
                             [&](const KernelTime& kernel) { return kernel.streams == own; });
}

// Events and graphs see one stream, and read a time even for no work, so CUPTI looks first.
Measurement measure_on_one_stream(const Work& work, const MeasureOptions& options, Session& session,
                                  cupti::Recorder& recorder) {
  const Measurement survey =
      session.measure(work, {.samples = surveyed_calls, .names_kernels = true});
  // A capture would leave out work that only happens to run between the events.
  const bool is_seen =
      stays_on_the_stream(survey.kernels, session) ||
      (options.timer == Timer::event && stream_covers(work, context_of(session), recorder));
  if (!is_seen) {
    throw std::runtime_error{
        fmt::format("the call uses a stream that the {} timer does not see; give it as stream=, or "
                    "use the kernel timer",
                    to_string(options.timer))};
  }
  Measurement measurement = session.measure(work, options);
  measurement.kernels = survey.kernels;
  if (survey.warnings.contains(Warning::work_varies))
    measurement.warnings.insert(Warning::work_varies);
  return measurement;
}

Work noting_local_memory_once(const Work& given, cupti::Recorder& recorder) {
  Work work = given;
  // Each copy of the work shares it.
  const auto is_first = std::make_shared<bool>(true);
  work.launch = [&given, &recorder, is_first](cudaStream_t stream) {
    if (!std::exchange(*is_first, false)) return given.launch(stream);
    recorder.note_local_memory([&] { given.launch(stream); });
  };
  return work;
}

// The work adds the host's time for each of its calls to `host_ns`.
Round measure_in_turn(const Work& given, const Request& request,
                      const std::vector<double>& host_ns) {
  count_devices();
  std::string note;
  const auto recorder = recorder_for(request, note);
  const Work work = recorder ? noting_local_memory_once(given, *recorder) : given;
  const CurrentDevice current{device_used_by(work, recorder.get())};
  std::optional<Session> own;
  if (request.stream.value_or(0) != 0)
    own.emplace(std::bit_cast<cudaStream_t>(request.stream.value_or(0)));
  Session& session = own ? *own : session_for_the_default_stream();

  MeasureOptions options{.timer = request.timer,
                         .budget_s = request.budget_s,
                         .samples = request.samples,
                         .counts_gaps = request.counts_gaps,
                         .names_kernels = true,
                         .settles_after_share = request.settles_after_share,
                         .sustain = Sustain::never,
                         .bytes_moved = request.bytes_moved};
  const bool is_surveyed = recorder && request.timer != Timer::kernel;
  Measurement measurement = is_surveyed ? measure_on_one_stream(work, options, session, *recorder)
                                        : session.measure(work, options);
  const auto operations = measurement.metrics.find("operations");
  const bool has_gaps = operations != measurement.metrics.end() && operations->second > 1;
  const auto is_held_whole = [&] {
    return stays_on_the_stream(measurement.kernels, session) ||
           (recorder && stream_covers(work, context_of(session), *recorder));
  };
  if (has_gaps && !is_held_whole()) measurement.warnings.insert(Warning::gate_opened);
  if (!note.empty()) measurement.note = note;
  // Before the load, in which a full queue holds the calls up.
  measurement.metrics["host_call_ns"] = median(host_ns);
  options.sustain = request.sustain;
  add_sustained(work, options, context_of(session), measurement);

  Round round{.kernels = measurement.kernels, .device = context_of(session).device()};
  add_measurement(std::move(measurement), round.record);
  return round;
}

}  // namespace

void wait_for_gpus() {
  for (int device = 0; device < count_devices(); ++device) {
    if (!is_in_use(device)) continue;
    const CurrentDevice current{device};
    finish_device();
  }
}

void behind_gate(std::uintptr_t stream, const std::function<void()>& enqueue) {
  const std::scoped_lock turn{one_at_a_time};
  context_of(session_for_the_default_stream())
      .gate()
      .hold(std::bit_cast<cudaStream_t>(stream), longest_hold_ns, enqueue);
}

Roofs roofs_of(const Device& device, bool with_arithmetic) {
  const std::scoped_lock turn{one_at_a_time};
  const CurrentDevice current{device.index};
  return measure_roofs(session_for_the_default_stream(), with_arithmetic);
}

Counted read_counters(const std::function<void()>& call, const std::function<void()>& prepare,
                      const Device& device) {
  const std::scoped_lock turn{one_at_a_time};
  const CurrentDevice current{device.index};
  GpuContext& gpu = context_of(session_for_the_default_stream());
  const auto prepare_a_pass = [&] {
    prepare();
    wait_for_gpus();
    gpu.flush_cache();
    wait_for_gpus();
  };
  const auto run_a_pass = [&] {
    call();
    wait_for_gpus();
  };
  try {
    const std::vector<std::string> names{counters::all.begin(), counters::all.end()};
    return {.counters = cupti::read_counters(names, device.index, prepare_a_pass, run_a_pass)};
  } catch (const cupti::Unavailable& cause) {
    return {.obstacle = cause.what()};
  }
}

Round measure(const std::function<void()>& call, const std::function<void()>& prepare,
              const Request& request) {
  if (request.timer == Timer::graph && request.stream.value_or(0) == 0)
    throw std::invalid_argument{"the graph timer cannot capture the default stream; give stream="};
  std::vector<double> host_ns;
  Work work{.launch = [&](cudaStream_t) { host_ns.push_back(time_ns(call)); },
            .cold_cache = request.cold};
  // Without a wait of its own, the session notices work that strays to another stream.
  if (!request.avoids_cupti) work.wait = [](cudaStream_t) { finish_device(); };
  if (prepare) work.prepare = [&](cudaStream_t) { prepare(); };

  const std::scoped_lock turn{one_at_a_time};
  try {
    return measure_in_turn(work, request, host_ns);
  } catch (const cupti::NoWork&) {
    throw cupti::NoWork{
        "a call ran nothing on the GPU, as when its result is cached, lazy or made on the CPU; for "
        "host code, use timer='host'"};
  }
}

}  // namespace launchbench::python

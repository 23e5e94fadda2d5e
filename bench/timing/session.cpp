// One measurement: choose the timer, warm up, and sample.
#include "launchbench/session.hpp"

#include <mutex>

#include "core/case.hpp"
#include "cuda/attached_tool.hpp"
#include "cuda/device_query.hpp"
#include "cuda/errors.hpp"
#include "timing/failure.hpp"
#include "timing/sampling.hpp"
#include "timing/stopwatch.hpp"
#include "timing/sustained.hpp"

namespace launchbench {
namespace {

// One measurement's hold on the process: no other runs meanwhile, and its device is current.
class Turn {
 public:
  explicit Turn(const GpuContext& gpu) : callers_device_{current_device()} {
    gpu.life().require_alive();
    require_no_capture(gpu.stream());
    const int device = gpu.device().index;
    if (is_measuring) throw std::logic_error{"a measured callable cannot itself measure"};
    static std::mutex one_at_a_time;
    lock_ = std::unique_lock{one_at_a_time};
    if (device != callers_device_) LB_CHECK(cudaSetDevice(device));
    switched_ = device != callers_device_;
    is_measuring = true;
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    is_measuring = false;
    // An error that was thrown must not be found again by the next measurement.
    if (std::uncaught_exceptions() > 0) static_cast<void>(cudaGetLastError());
    if (switched_) static_cast<void>(cudaSetDevice(callers_device_));
  }

 private:
  static inline thread_local bool is_measuring = false;

  int callers_device_;
  bool switched_{false};
  std::unique_lock<std::mutex> lock_;
};

void require_valid(const MeasureOptions& options) {
  if (!(options.budget_s > 0)) throw std::invalid_argument{"the budget must be above zero"};
}

class Measuring {
 public:
  Measuring(const Work& work, const MeasureOptions& options, GpuContext& gpu)
      : options_{options}, runner_{work, gpu} {}

  Measurement run() {
    const auto stopwatch = warmed_up_stopwatch();
    if (!options_.launch_range.empty()) runner_.name_launches(options_.launch_range);
    const auto calls_per_sample = static_cast<double>(stopwatch->calls_per_sample());
    const auto operations = static_cast<double>(runner_.work().operations);
    const SampleSource source{
        .take = [&](std::size_t count, auto& samples) { stopwatch->take(count, samples); },
        .cost_ns = estimate_.sample_ns * calls_per_sample,
        .resolution_ns = stopwatch->resolution_ns(),
        .operations = operations * calls_per_sample};
    take_samples(source, options_, &runner_.gpu(), result_);

    stopwatch->annotate(result_);
    if (calls_per_sample > 1) result_.metrics["calls_per_sample"] = calls_per_sample;
    for (double& ns : result_.samples_ns) ns /= operations;
    result_.resolution_ns /= operations;
    result_.calls = runner_.calls();
    add_statistics(result_);
    return std::move(result_);
  }

 private:
  std::unique_ptr<Stopwatch> warmed_up_stopwatch() {
    const Range range{"warmup"};
    // First, so that CUPTI's own costs on a first launch fall within the warm-up.
    result_.timer = usable_timer();
    // The other timers size their batches by it.
    if (!options_.is_warm || !recorder_) estimate_ = runner_.warm_up();
    if (recorder_) return kernel_stopwatch(runner_, *recorder_, estimate_, options_, is_gated());
    if (result_.timer == Timer::enqueue) return enqueue_stopwatch(runner_, estimate_);
    if (estimate_.stray_work && !attached_tool()) result_.warnings.insert(Warning::stray_work);
    if (result_.timer == Timer::host) return host_stopwatch(runner_);
    return result_.timer == Timer::graph ? graph_or_its_stand_in()
                                         : event_stopwatch(runner_, estimate_, is_gated());
  }

  Timer usable_timer() {
    const Timer wanted = options_.timer;
    if (wanted == Timer::graph && runner_.prepares()) {
      throw UnsuitableTimer{
          "the graph timer replays calls back to back, with no room to flush the cache "
          "or restore inputs; use the kernel or event timer"};
    }
    if (!reads_gpu_clock(wanted)) {
      if (cupti::Recorder::has_run()) result_.warnings.insert(Warning::cupti_overhead);
      return wanted;
    }
    if (attached_tool()) return Timer::event;
    if (wanted != Timer::kernel) return wanted;
    try {
      recorder_ = cupti::Recorder::share();
      return Timer::kernel;
    } catch (const cupti::Unavailable& cause) {
      result_.warnings.insert(Warning::no_cupti);
      result_.note = cause.what();
      return runner_.prepares() ? Timer::event : Timer::graph;
    }
  }

  // Where the graph timer only stands in for `kernel`, work that it cannot capture gets events.
  std::unique_ptr<Stopwatch> graph_or_its_stand_in() {
    try {
      return graph_stopwatch(runner_, estimate_, is_gated());
    } catch (const BeyondThisMachine&) {
      throw;
    } catch (const CudaError& error) {
      if (options_.timer == Timer::graph) {
        throw std::runtime_error{std::string{"the graph timer cannot capture this call: "} +
                                 error.what()};
      }
    }
    static_cast<void>(cudaGetLastError());
    result_.timer = Timer::event;
    return event_stopwatch(runner_, estimate_, is_gated());
  }

  [[nodiscard]] bool is_gated() const {
    return runner_.work().gate && !attached_tool() && !launches_block();
  }

  const MeasureOptions& options_;
  Runner runner_;
  std::shared_ptr<cupti::Recorder> recorder_;
  Estimate estimate_;
  Measurement result_;
};

}  // namespace

Session::Session(int device, std::optional<cudaStream_t> stream) {
  try {
    gpu_.reset(new GpuContext{device, stream});
  } catch (...) {
    // Freeing what had been made may have failed too, and the caller must not find that error.
    static_cast<void>(cudaGetLastError());
    throw;
  }
}
Session::Session() : Session{current_device(), std::nullopt} {}
Session::Session(cudaStream_t stream) : Session{current_device(), stream} {}
Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

void Session::Closer::operator()(GpuContext* gpu) const noexcept {
  // After a reset, its handles dangle or have been given to others. So it is left as it is.
  if (!gpu->life().has_ended()) delete gpu;
}

Session session_on(int device) {
  return {device, std::nullopt};
}

GpuContext& context_of(const Session& session) {
  if (!session.gpu_) throw std::logic_error{"this session has been moved from"};
  return *session.gpu_;
}

Measurement Session::measure(const Work& work, const MeasureOptions& options) {
  if (!work.launch || work.operations == 0) {
    throw std::invalid_argument{"Work needs a launch and at least one operation"};
  }
  require_valid(options);
  const Turn turn{context_of(*this)};
  Measurement measurement = Measuring{work, options, *gpu_}.run();
  add_sustained(work, options, *gpu_, measurement);
  return measurement;
}

Measurement Session::measure(const StreamCall& launch, const MeasureOptions& options) {
  return measure(Work{.launch = launch}, options);
}

Measurement Session::measure_samples(const std::function<double()>& sample,
                                     const MeasureOptions& options) {
  require_valid(options);
  const Turn turn{context_of(*this)};
  return measure_own_samples(sample, options, gpu_.get());
}

int Session::device() const {
  return context_of(*this).device().index;
}

cudaStream_t Session::stream() const {
  return context_of(*this).stream();
}

}  // namespace launchbench

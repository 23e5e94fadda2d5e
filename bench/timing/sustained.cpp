#include "timing/sustained.hpp"

#include <algorithm>
#include <thread>

#include "core/case.hpp"
#include "core/power_limit.hpp"
#include "cuda/attached_tool.hpp"
#include "timing/gpu_context.hpp"

namespace launchbench {
namespace {

// The wait after a batch and the reading of the clock vanish in this.
constexpr double batch_ns = 20e6;
constexpr double recovered_share = 0.99;
constexpr double longest_recovery_s = 0.5;
constexpr std::chrono::milliseconds between_readings{5};

// The counter steps ten times a second, and a reading takes milliseconds. So a thread of its own
// watches for the steps.
class EnergyMeter {
 public:
  EnergyMeter(const Health& health, Clock::time_point start)
      : thread_{[this, &health, start](const std::stop_token& stop) {
          auto last = health.energy_joules();
          while (last && !stop.stop_requested()) {
            std::this_thread::sleep_for(between_readings);
            const auto now = health.energy_joules();
            if (now && now != last) steps_.push_back({seconds_since(start), *now});
            last = now;
          }
        }} {}

  std::vector<EnergyStep> stop() {
    thread_.request_stop();
    thread_.join();
    return steps_;
  }

 private:
  std::vector<EnergyStep> steps_;
  std::jthread thread_;
};

class Load {
 public:
  Load(const Work& work, cudaStream_t stream, double call_ns)
      : work_{work},
        stream_{stream},
        calls_{static_cast<std::size_t>(std::max(batch_ns / call_ns, 1.0))} {}

  /// Gives the time of one call.
  double run_batch() { return work_.prepare ? with_preparation() : back_to_back(); }
  [[nodiscard]] std::size_t calls() const { return calls_; }

 private:
  // The host's clock sees every stream.
  [[nodiscard]] double back_to_back() const {
    const double whole_ns = time_ns([&] {
      for (std::size_t i = 0; i < calls_; ++i) work_.launch(stream_);
      finish_device();
    });
    return whole_ns / static_cast<double>(calls_);
  }

  // A wait between the two would let the GPU rest, so only the stream orders them. Events leave
  // the preparation out of the last call's time.
  double with_preparation() {
    for (std::size_t i = 1; i <= calls_; ++i) {
      work_.prepare(stream_);
      if (i == calls_) LB_CHECK(cudaEventRecord(start_, stream_));
      work_.launch(stream_);
    }
    LB_CHECK(cudaEventRecord(stop_, stream_));
    finish_device();
    return elapsed_ns(start_, stop_);
  }

  const Work& work_;
  cudaStream_t stream_;
  std::size_t calls_;
  Event start_{make_event()};
  Event stop_{make_event()};
};

bool is_wanted(const Work& work, const MeasureOptions& options, const Device& device,
               const Measurement& measurement) {
  const bool needs_waits = work.cold_cache || (work.prepare && !work.prepares_in_stream);
  const bool can_loop = reads_gpu_clock(measurement.timer) && !needs_waits && !attached_tool();
  // Another process's turns would lengthen the loop too.
  if (!can_loop || measurement.warnings.contains(Warning::gpu_shared)) return false;
  if (options.sustain != Sustain::if_heavy) return options.sustain == Sustain::always;
  return work.may_be_heavy && options.samples == 0 && !only_moves_memory(measurement.kernels) &&
         may_be_heavy(measurement.median_ns, options.bytes_moved, device.peak_gb_s);
}

// Otherwise the next measurement would start at this one's clock.
void wait_for_the_clock(GpuContext& gpu) {
  const auto start = Clock::now();
  while (gpu.sm_clock_mhz() < recovered_share * gpu.boost_mhz() &&
         seconds_since(start) < longest_recovery_s)
    std::this_thread::sleep_for(between_readings);
}

}  // namespace

void add_sustained(const Work& work, const MeasureOptions& options, GpuContext& gpu,
                   Measurement& measurement) {
  if (!is_wanted(work, options, gpu.device(), measurement)) return;
  const Range range{"sustain"};
  const auto operations = static_cast<double>(work.operations);
  const double burst_ns = measurement.median_ns * operations;
  Load load{work, gpu.stream(), burst_ns};
  LoadWatch watch{burst_ns, gpu.boost_mhz(), options.sustain == Sustain::always};
  std::optional<EnergyMeter> meter;

  const auto start = Clock::now();
  auto step = LoadWatch::Step::probing;
  while (step == LoadWatch::Step::probing || step == LoadWatch::Step::settling) {
    if (step == LoadWatch::Step::settling && !meter) meter.emplace(gpu.health(), start);
    const double call_ns = load.run_batch();
    measurement.calls += load.calls();
    step = watch.add({seconds_since(start), call_ns, gpu.sm_clock_mhz()});
  }
  if (step == LoadWatch::Step::needless) return;

  const double sustained_ns = watch.sustained_ns() / operations;
  measurement.sustained_ns = measurement.metrics[sustained_metric] = sustained_ns;
  const auto watts = meter ? mean_watts(meter->stop(), watch.steady_since_s()) : std::nullopt;
  // The counter would include the preparation.
  if (watts && !work.prepare) measurement.metrics[joules_metric] = *watts * sustained_ns * 1e-9;
  wait_for_the_clock(gpu);
}

}  // namespace launchbench

#include "timing/gpu_context.hpp"

#include <algorithm>

#include "cuda/device_query.hpp"
#include "cuda/driver.hpp"

namespace launchbench {
namespace {

// L2 is split and hashed, so one pass of its own size would leave lines behind.
constexpr std::size_t flush_factor = 3;
// Several turns on the GPU. Giving it to another process and getting it back takes over 100 µs.
constexpr std::uint64_t watch_for_others_ns = 8'000'000;
constexpr double shortest_interruption_ns = 50'000;

ContextLife activated(const Device& device) {
  activate_device(device);
  return {device.index, driver_address};
}

}  // namespace

GpuContext::GpuContext(int device, std::optional<cudaStream_t> stream)
    : device_{describe_device(device)},
      health_{device_.uuid},
      life_{activated(device_)},
      has_lasting_lines_{device_attribute(cudaDevAttrMaxPersistingL2CacheSize, device) > 0} {
  require_no_capture(stream.value_or(cudaStreamLegacy));
  // A blocking stream, so that work put on the default stream by mistake is still timed.
  if (!stream) own_stream_ = make_stream(cudaStreamDefault);
  stream_ = stream.value_or(own_stream_.get());
  device_.tick_ns = measure_tick_ns(stream_);
  device_.sees_sharing = health_.sees_sharing();
}

Gate& GpuContext::gate() {
  return gate_ ? *gate_ : gate_.emplace();
}

double GpuContext::sm_clock_mhz() {
  if (!reading_) reading_.emplace(1);
  kernels::measure_sm_clock(reading_->data(), stream_);
  finish_device();
  boost_mhz_ = std::max(boost_mhz_, *reading_->data());
  return *reading_->data();
}

bool GpuContext::is_interrupted() {
  if (!reading_) reading_.emplace(1);
  kernels::measure_longest_pause(watch_for_others_ns, reading_->data(), stream_);
  finish_device();
  return *reading_->data() > shortest_interruption_ns;
}

const std::set<Warning>& GpuContext::health_warnings() {
  return health_.warnings([this] { return is_interrupted(); });
}

void GpuContext::flush_cache() {
  if (!zeros_) zeros_.emplace(flush_factor * device_.l2_bytes).zero();
  // Lines that were loaded with evict_last, or under a persisting policy, would outlast the sweep.
  finish_device();
  if (has_lasting_lines_) LB_CHECK(cudaCtxResetPersistingL2Cache());
  kernels::read_through(zeros_->data(), zeros_->bytes(), stream_);
}

}  // namespace launchbench

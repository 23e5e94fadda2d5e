#include "timing/gpu_context.hpp"

#include "cuda/device_query.hpp"

namespace launchbench {
namespace {

// L2 is split and hashed, so one pass of its own size would leave lines behind.
constexpr std::size_t flush_factor = 3;
// Several turns on the GPU. Giving it to another process and getting it back takes over 100 µs.
constexpr std::uint64_t watch_for_others_ns = 8'000'000;
constexpr double shortest_interruption_ns = 50'000;

}  // namespace

GpuContext::GpuContext(int device, std::optional<cudaStream_t> stream)
    : device_{describe_device(device)}, health_{device_.uuid} {
  activate_device(device_);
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
  kernels::read_through(zeros_->data(), zeros_->bytes(), stream_);
}

}  // namespace launchbench

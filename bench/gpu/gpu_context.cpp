#include "gpu/gpu_context.hpp"

#include "gpu/device_query.hpp"

namespace launchbench {
namespace {

GpuContext* opened = nullptr;

// L2 is split and hashed, so one pass of its own size would leave lines behind.
constexpr std::size_t flush_factor = 3;

}  // namespace

GpuContext::GpuContext(int device) : device_{describe_device(device)}, health_{device_.uuid} {
  activate_device(device_);
  stream_ = make_stream(cudaStreamDefault);
  device_.tick_ns = measure_tick_ns(stream_);
  device_.sees_sharing = health_.sees_sharing();
}

GpuContext& GpuContext::open(int device) {
  if (opened == nullptr) opened = new GpuContext{device};
  if (opened->device_.index != device) {
    throw std::logic_error{"launchbench measures one GPU in each process"};
  }
  return *opened;
}

GpuContext* GpuContext::current() {
  return opened;
}

Gate& GpuContext::gate() {
  return gate_ ? *gate_ : gate_.emplace();
}

Pace& GpuContext::pace() {
  return pace_ ? *pace_ : pace_.emplace(stream_);
}

double GpuContext::sm_clock_mhz() {
  if (!clock_reading_) clock_reading_.emplace(1);
  kernels::measure_sm_clock(clock_reading_->data(), stream_);
  finish_device();
  return *clock_reading_->data();
}

void GpuContext::flush_cache() {
  if (!zeros_) zeros_.emplace(flush_factor * device_.l2_bytes).zero();
  kernels::read_through(zeros_->data(), zeros_->bytes(), stream_);
}

void finish_device(SourceLine where) {
  check(cudaDeviceSynchronize(), "cudaDeviceSynchronize()", where);
  check(cudaGetLastError(), "a launch before cudaGetLastError()", where);
}

void run_alone(const StreamCall& enqueue) {
  int device = 0;
  LB_CHECK(cudaGetDevice(&device));
  LB_CHECK(cudaDeviceSynchronize());
  enqueue(opened != nullptr && opened->device().index == device ? opened->stream()
                                                                : cudaStreamLegacy);
  LB_CHECK(cudaDeviceSynchronize());
}

}  // namespace launchbench

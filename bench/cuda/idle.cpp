#include "cuda/idle.hpp"

#include <optional>

#include "cuda/device_query.hpp"

namespace launchbench {
namespace {

struct StreamOnDevice {
  int device;
  cudaStream_t stream;
};

// DeviceBuffer's functions take no stream, so this cannot be passed to them.
std::optional<StreamOnDevice> for_set_up;

}  // namespace

void finish_device(SourceLine where) {
  check(cudaDeviceSynchronize(), "cudaDeviceSynchronize()", where);
  check(cudaGetLastError(), "a launch before cudaGetLastError()", where);
}

void require_no_capture(cudaStream_t stream) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  const cudaError_t status = cudaStreamIsCapturing(stream, &capture);
  if (status != cudaErrorStreamCaptureImplicit && capture == cudaStreamCaptureStatusNone) return;
  if (status != cudaSuccess) static_cast<void>(cudaGetLastError());
  throw std::logic_error{
      "nothing can be measured while a graph is being captured; measure before or after"};
}

void run_alone(const StreamCall& enqueue) {
  const bool has_stream = for_set_up && for_set_up->device == current_device();
  LB_CHECK(cudaDeviceSynchronize());
  enqueue(has_stream ? for_set_up->stream : cudaStreamLegacy);
  LB_CHECK(cudaDeviceSynchronize());
}

SetUpStream::SetUpStream(cudaStream_t stream) {
  for_set_up = {current_device(), stream};
}

SetUpStream::~SetUpStream() {
  for_set_up.reset();
}

}  // namespace launchbench

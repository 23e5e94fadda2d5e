#include "inject/driver.hpp"

#include <array>

namespace launchbench::inject {

void* symbol_of(void* library, const char* name) {
  void* const address = dlsym(library, name);
  if (address == nullptr) throw std::runtime_error{std::string{name} + " is missing"};
  return address;
}

void* driver() {
  static void* const handle = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return handle;
}

timeline::Gpu current_gpu() {
  timeline::Gpu gpu;
  CUdevice device = 0;
  if (LB_DRIVER(cuCtxGetDevice, &device) != CUDA_SUCCESS) return gpu;
  gpu.ordinal = device;
  std::array<char, 256> name{};
  LB_DRIVER(cuDeviceGetName, name.data(), static_cast<int>(name.size()) - 1, device);
  gpu.name = name.data();
  CUuuid uuid{};
  LB_DRIVER(cuDeviceGetUuid, &uuid, device);
  for (const char byte : uuid.bytes) {
    gpu.uuid += "0123456789abcdef"[static_cast<unsigned char>(byte) / 16];
    gpu.uuid += "0123456789abcdef"[static_cast<unsigned char>(byte) % 16];
  }
  LB_DRIVER(cuDeviceGetAttribute, &gpu.sm_count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
  LB_DRIVER(cuDeviceGetAttribute, &gpu.max_threads_per_sm,
            CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, device);
  unsigned flags = 0;
  LB_DRIVER(cuCtxGetFlags, &flags);
  gpu.blocks_in_waits = (flags & CU_CTX_SCHED_MASK) == CU_CTX_SCHED_BLOCKING_SYNC;
  return gpu;
}

bool is_being_captured(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  LB_DRIVER(cuStreamIsCapturing, stream, &status);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void CaptureSafety::exchange() noexcept {
  using Exchange = decltype(&cuThreadExchangeStreamCaptureMode);
  static const auto function =
      reinterpret_cast<Exchange>(dlsym(driver(), "cuThreadExchangeStreamCaptureMode"));
  if (function != nullptr) function(&mode_);
}

}  // namespace launchbench::inject

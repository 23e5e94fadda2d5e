#include "cuda/device_query.hpp"

#include <fmt/format.h>

#include <fstream>

#include "core/build_info.hpp"
#include "kernels/instruments.hpp"
#include "launchbench/buffer.hpp"
#include "launchbench/cuda.hpp"
#include "os/errors.hpp"

namespace launchbench {
namespace {

std::string version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

int driver_cuda_version() {
  int version = 0;
  static_cast<void>(cudaDriverGetVersion(&version));
  return version;
}

std::string driver_release() {
  std::ifstream file{"/proc/driver/nvidia/version"};
  std::string word;
  while (file >> word) {
    if (word.find_first_not_of("0123456789.") == std::string::npos) return word;
  }
  return "for CUDA " + version_text(driver_cuda_version());
}

std::string uuid_text(const cudaUUID_t& uuid) {
  std::string text = "GPU";
  for (int i = 0; i < 16; ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += fmt::format("{:02x}", static_cast<unsigned char>(uuid.bytes[i]));
  }
  return text;
}

std::string why_no_device(cudaError_t status) {
  if (status == cudaErrorStubLibrary) {
    return "the libcuda that was found is the toolkit's stub, not a driver";
  }
  if (status == cudaErrorInsufficientDriver) {
    if (driver_cuda_version() == 0) return "no NVIDIA driver is installed";
    return fmt::format("the driver is too old: {}; update it, or build with an older toolkit",
                       both_cuda_versions());
  }
  if (status == cudaErrorNoDevice || status == cudaSuccess) {
    const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
    if (visible == nullptr) return "the driver sees no GPU";
    return fmt::format("no GPU is visible with CUDA_VISIBLE_DEVICES='{}'", visible);
  }
  return fmt::format("the driver did not start: {} ({}); {}", cudaGetErrorName(status),
                     cudaGetErrorString(status), both_cuda_versions());
}

}  // namespace

int device_attribute(cudaDeviceAttr attribute, int index) {
  int value = 0;
  LB_CHECK(cudaDeviceGetAttribute(&value, attribute, index));
  return value;
}

std::string both_cuda_versions() {
  return fmt::format("the driver supports CUDA {}, and launchbench was built with CUDA {}",
                     version_text(driver_cuda_version()), version_text(CUDART_VERSION));
}

std::string no_code_message(const Device& device, std::string_view architectures) {
  return fmt::format(
      "this binary has no usable code for the {} (compute capability {}.{}): it was built for {}. "
      "Configure with -DCMAKE_CUDA_ARCHITECTURES={} and build again",
      device.name, device.capability / 10, device.capability % 10, architectures,
      device.capability);
}

double peak_gb_s(int memory_clock_khz, int bus_bits, bool integrated) {
  // An integrated GPU reports neither the clock nor the bus of the memory that it shares.
  if (integrated) return 0;
  // Memory moves data on both edges of its clock.
  const double transfers_per_s = 2e3 * memory_clock_khz;
  return transfers_per_s * bus_bits / 8 / 1e9;
}

double measure_tick_ns(cudaStream_t stream) {
  const PinnedBuffer<std::uint64_t> step{1};
  kernels::measure_tick(step.data(), stream);
  LB_CHECK(cudaStreamSynchronize(stream));
  LB_CHECK(cudaGetLastError());
  return static_cast<double>(*step.data());
}

int count_devices() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess || count == 0) throw NoGpu{why_no_device(status)};
  return count;
}

int current_device() {
  count_devices();
  int index = 0;
  LB_CHECK(cudaGetDevice(&index));
  return index;
}

Device describe_device(int index) {
  if (const int count = count_devices(); index >= count) {
    throw NoGpu{fmt::format("there is no device {}; the valid ones are 0 to {}", index, count - 1)};
  }
  cudaDeviceProp properties{};
  LB_CHECK(cudaGetDeviceProperties(&properties, index));
  return {.index = index,
          .name = properties.name,
          .uuid = uuid_text(properties.uuid),
          .capability = 10 * properties.major + properties.minor,
          .sm_count = properties.multiProcessorCount,
          .sm_clock_mhz = device_attribute(cudaDevAttrClockRate, index) / 1000,
          .memory_bytes = properties.totalGlobalMem,
          .l2_bytes = static_cast<std::uint64_t>(properties.l2CacheSize),
          .peak_gb_s = peak_gb_s(device_attribute(cudaDevAttrMemoryClockRate, index),
                                 properties.memoryBusWidth, properties.integrated != 0),
          .max_threads_per_block = properties.maxThreadsPerBlock,
          .max_threads_per_sm = properties.maxThreadsPerMultiProcessor,
          .max_shared_bytes_per_block = static_cast<int>(properties.sharedMemPerBlockOptin),
          .driver = driver_release(),
          .driver_cuda = version_text(driver_cuda_version()),
          .tick_ns = 0};
}

void activate_device(const Device& device) {
  cudaError_t status = cudaSetDevice(device.index);
  cudaFuncAttributes attributes{};
  if (status == cudaSuccess) status = cudaFuncGetAttributes(&attributes, kernels::gate_function());
  switch (status) {
    case cudaSuccess: return;
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorInvalidDeviceFunction:
    case cudaErrorUnsupportedPtxVersion:
    case cudaErrorJitCompilationDisabled:
    case cudaErrorJitCompilerNotFound:
      throw NoGpu{no_code_message(device, build_info().architectures)};
    default:
      throw NoGpu{fmt::format("cannot use device {} ({}): {} ({})", device.index, device.name,
                              cudaGetErrorName(status), cudaGetErrorString(status))};
  }
}

std::vector<Device> list_devices(bool check_code) {
  std::vector<Device> devices;
  for (int index = 0; index < count_devices(); ++index) {
    Device& device = devices.emplace_back(describe_device(index));
    try {
      if (!check_code) continue;
      activate_device(device);
      device.tick_ns = measure_tick_ns(cudaStreamLegacy);
    } catch (const NoGpu& problem) {
      device.problem = problem.what();
    }
  }
  return devices;
}

}  // namespace launchbench

#include "gpu/health.hpp"

namespace launchbench {
namespace {

// Declared here because some toolkits ship no nvml.h. Each returns 0 on success.
using Init = int();
using FindDevice = int(const char* uuid, void** device);
using ThrottleReasons = int(void* device, unsigned long long* reasons);
using ListProcesses = int(void* device, unsigned* count, void* details);

// Power cap, hardware slowdown, software and hardware thermal slowdown, and the power brake.
constexpr unsigned long long throttling = 0x4U | 0x8U | 0x20U | 0x40U | 0x80U;
// A query can take longer than a short case.
constexpr double reading_lasts_s = 0.05;

}  // namespace

Health::Health(const std::string& uuid)
    : nvml_{std::async(std::launch::async, [uuid]() -> std::optional<Nvml> {
        try {
          Nvml nvml{SharedLibrary{{"libnvidia-ml.so.1"}}, nullptr};
          const auto find = nvml.library.symbol<FindDevice>("nvmlDeviceGetHandleByUUID");
          if (nvml.library.symbol<Init>("nvmlInit_v2")() != 0) return std::nullopt;
          if (find(uuid.c_str(), &nvml.device) != 0) return std::nullopt;
          return nvml;
        } catch (const LibraryError&) {
          return std::nullopt;
        }
      })} {}

const std::set<Warning>& Health::warnings() {
  const auto& nvml = nvml_.get();
  if (!nvml || (read_at_ && seconds_since(*read_at_) < reading_lasts_s)) return warnings_;
  warnings_.clear();
  unsigned long long reasons = 0;
  nvml->library.symbol<ThrottleReasons>("nvmlDeviceGetCurrentClocksThrottleReasons")(nvml->device,
                                                                                     &reasons);
  if ((reasons & throttling) != 0) warnings_.insert(Warning::throttled);
  // With no room for details, the call fails but still gives the count. One process is ours.
  unsigned processes = 0;
  nvml->library.symbol<ListProcesses>("nvmlDeviceGetComputeRunningProcesses_v3")(
      nvml->device, &processes, nullptr);
  if (processes > 1) warnings_.insert(Warning::gpu_shared);
  read_at_ = Clock::now();
  return warnings_;
}

}  // namespace launchbench

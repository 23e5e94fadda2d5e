#include "cuda/health.hpp"

#include "os/shared_library.hpp"

namespace launchbench {
namespace {

using Init = int();
using FindDevice = int(const char* uuid, void** device);

// Power cap, hardware slowdown, software and hardware thermal slowdown, and the power brake.
constexpr unsigned long long throttling = 0x4U | 0x8U | 0x20U | 0x40U | 0x80U;
// A query can take longer than a short case.
constexpr double reading_lasts_s = 0.05;
// A process that works in bursts is not at work each time that we look.
constexpr double sharing_lasts_s = 2;

}  // namespace

std::optional<Health::Nvml> Health::open_nvml(const std::string& uuid) {
  try {
    const SharedLibrary library{{"libnvidia-ml.so.1"}};
    Nvml nvml{nullptr, library.symbol<ThrottleReasons>("nvmlDeviceGetCurrentClocksThrottleReasons"),
              library.symbol<ListProcesses>("nvmlDeviceGetComputeRunningProcesses_v3"),
              library.symbol<ReadEnergy>("nvmlDeviceGetTotalEnergyConsumption")};
    if (library.symbol<Init>("nvmlInit_v2")() != 0) return std::nullopt;
    const auto find = library.symbol<FindDevice>("nvmlDeviceGetHandleByUUID");
    if (find(uuid.c_str(), &nvml.device) != 0) return std::nullopt;
    return nvml;
  } catch (const LibraryError&) {
    return std::nullopt;
  }
}

Health::Health(const std::string& uuid) : nvml_{std::async(std::launch::async, open_nvml, uuid)} {}

unsigned Health::count_processes() const {
  // With no room for details, the call fails but still gives the count.
  unsigned processes = 0;
  if (const auto& nvml = nvml_.get()) nvml->list_processes(nvml->device, &processes, nullptr);
  return processes;
}

std::optional<double> Health::energy_joules() const {
  const auto& nvml = nvml_.get();
  unsigned long long millijoules = 0;
  if (!nvml || nvml->read_energy(nvml->device, &millijoules) != 0) return std::nullopt;
  return static_cast<double>(millijoules) / 1000;
}

const std::set<Warning>& Health::warnings(const std::function<bool()>& is_interrupted) {
  const auto& nvml = nvml_.get();
  if (!nvml || (read_at_ && seconds_since(*read_at_) < reading_lasts_s)) return warnings_;
  warnings_.clear();
  unsigned long long reasons = 0;
  nvml->throttle_reasons(nvml->device, &reasons);
  if ((reasons & throttling) != 0) warnings_.insert(Warning::throttled);
  if (count_processes() <= 1) {
    shared_at_.reset();
  } else if (is_interrupted()) {
    shared_at_ = Clock::now();
  }
  if (shared_at_ && seconds_since(*shared_at_) < sharing_lasts_s)
    warnings_.insert(Warning::gpu_shared);
  read_at_ = Clock::now();
  return warnings_;
}

}  // namespace launchbench

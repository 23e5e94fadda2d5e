#pragma once

#include <cuda_runtime_api.h>

#include <string>
#include <vector>

#include "core/device.hpp"

namespace launchbench {

/// The number of GPUs, at least one. Throws NoGpu with the cause.
int count_devices();
/// Throws NoGpu with the cause.
int current_device();
/// Facts that need no context.
Device describe_device(int index);
/// Makes `device` current and creates its context. Throws NoGpu when that fails, or when this
/// binary has no code for it.
void activate_device(const Device& device);
/// With `check_code`, also tries each and records its `problem`.
std::vector<Device> list_devices(bool check_code);

/// The step of the current GPU's timestamps.
double measure_tick_ns(cudaStream_t stream);
/// 0 where it cannot be known.
double peak_gb_s(int memory_clock_khz, int bus_bits, bool integrated);
int device_attribute(cudaDeviceAttr attribute, int index);
/// "the driver supports CUDA 12.4, and launchbench was built with CUDA 13.0".
std::string both_cuda_versions();
std::string no_code_message(const Device& device, std::string_view architectures);

}  // namespace launchbench

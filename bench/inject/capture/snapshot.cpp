#include "inject/capture/snapshot.hpp"

#include <cerrno>

#include "inject/capture/attributes.hpp"
#include "inject/capture/patient_wait.hpp"
#include "inject/capture/reachable.hpp"
#include "inject/driver.hpp"

namespace launchbench::inject {
namespace {

int capability_of_the_gpu() {
  CUdevice device = 0;
  int major = 0;
  int minor = 0;
  LB_DRIVER(cuCtxGetDevice, &device);
  LB_DRIVER(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  LB_DRIVER(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  return 10 * major + minor;
}

void wait_or_advise(CUstream stream, double longest_s) {
  try {
    wait_for_the_gpu(stream, longest_s);
  } catch (const NeverIdle& cause) {
    throw std::runtime_error{std::string{cause.what()} +
                             ". Capture another launch with --skip, or if the kernel is only long, "
                             "give --max-wait SECONDS"};
  }
}

std::vector<capture_format::RawBytes> parameter_bytes(const LaunchCall& launch) {
  std::vector<capture_format::RawBytes> values;
  for (const ParameterPlace& place : parameter_places(launch.function)) {
    const auto given = launch.parameter(values.size(), place);
    values.emplace_back(given.begin(), given.end()).resize(place.size);
  }
  return values;
}

}  // namespace

template <class Visit>
void Snapshot::read_memory(const Visit& visit) {
  std::string chunk;
  for (auto* memories : {&capture_.allocations, &capture_.variables}) {
    for (capture_format::Memory& memory : *memories) {
      for (std::uint64_t done = 0; done < memory.bytes; done += capture_format::chunk_bytes) {
        copy_from_device(chunk, memory.address + done,
                         std::min<std::size_t>(capture_format::chunk_bytes, memory.bytes - done));
        visit(memory, chunk);
      }
    }
  }
}

Snapshot::Snapshot(fs::path folder, const std::string& symbol, const LaunchCall& launch,
                   const LoadedModules& modules, const std::set<std::uint64_t>& textures,
                   const capture_format::CaptureOrders& orders)
    : folder_{std::move(folder)},
      stream_{launch.stream},
      longest_wait_s_{orders.longest_wait_s},
      capture_{.program = program_invocation_short_name,
               .gpu = current_gpu().name,
               .capability = capability_of_the_gpu(),
               .symbol = symbol,
               .shape = launch.shape,
               .cooperative = launch.is_cooperative_call,
               .parameters = parameter_bytes(launch)} {
  CUfunction function = loaded_function(launch.function);
  take_attributes(launch, function, capture_);
  take_code(modules, function);
  wait_or_advise(stream_, longest_wait_s_);
  add_allocations(capture_, textures, orders.most_bytes);
  require_within(orders.most_bytes);
  OutputFile before{folder_ / capture_format::before_file};
  read_memory([&](capture_format::Memory& memory, const std::string& chunk) {
    memory.before.push_back(capture_format::checksum_of(chunk));
    before.append(chunk);
  });
}

void Snapshot::take_code(const LoadedModules& modules, CUfunction function) {
  CUmodule handle = nullptr;
  LB_DRIVER(cuFuncGetModule, &handle, function);
  const std::string cubin = modules.cubin_of(handle, capture_.symbol);
  capture_.code_checksum = capture_format::checksum_of(cubin);
  OutputFile{folder_ / capture_format::code_file}.append(cubin);
  for (const std::string& symbol : objects_in(cubin)) {
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    // A table of virtual functions holds addresses of code, which the loader sets anew.
    if (!symbol.starts_with("_ZTV") &&
        LB_DRIVER(cuModuleGetGlobal, &address, &bytes, handle, symbol.c_str()) == CUDA_SUCCESS &&
        bytes > 0)
      capture_.variables.push_back({symbol, address, bytes});
  }
}

void Snapshot::require_within(std::uint64_t most_bytes) const {
  std::uint64_t bytes = 0;
  for (const auto* memories : {&capture_.allocations, &capture_.variables}) {
    for (const capture_format::Memory& memory : *memories) bytes += memory.bytes;
  }
  if (bytes <= most_bytes) return;
  const std::string needed = std::to_string((bytes >> 20U) + 1);
  throw std::runtime_error{"it reaches nearly " + needed +
                           " MiB, which is over the limit; give --max-bytes " + needed + "Mi"};
}

capture_format::Capture Snapshot::finish() && {
  wait_or_advise(stream_, longest_wait_s_);
  OutputFile after{folder_ / capture_format::after_file};
  read_memory([&](capture_format::Memory& memory, const std::string& chunk) {
    const std::uint64_t checksum = capture_format::checksum_of(chunk);
    if (checksum != memory.before[memory.after.size()]) after.append(chunk);
    memory.after.push_back(checksum);
  });
  return std::move(capture_);
}

}  // namespace launchbench::inject

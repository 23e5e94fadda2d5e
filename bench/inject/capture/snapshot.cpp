#include "inject/capture/snapshot.hpp"

#include <cerrno>

#include "inject/capture/reachable.hpp"
#include "inject/driver.hpp"

namespace launchbench::inject {
namespace {

void wait_for_the_gpu() {
  if (LB_DRIVER(cuCtxSynchronize) != CUDA_SUCCESS)
    throw std::runtime_error{"it, or a kernel before it, faulted; try compute-sanitizer"};
}

int attribute_of(CUfunction function, CUfunction_attribute which, int otherwise = 0) {
  int value = otherwise;
  LB_DRIVER(cuFuncGetAttribute, &value, which, function);
  return value;
}

int capability_of_the_gpu() {
  CUdevice device = 0;
  int major = 0;
  int minor = 0;
  LB_DRIVER(cuCtxGetDevice, &device);
  LB_DRIVER(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  LB_DRIVER(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  return 10 * major + minor;
}

// The others name the program's events, or let the kernel overlap its neighbours.
bool is_replayed_as_it_is(CUlaunchAttributeID id) {
  return id == CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE ||
         id == CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN || id == CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP;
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
                   std::uint64_t most_bytes)
    : folder_{std::move(folder)},
      capture_{.program = program_invocation_short_name,
               .gpu = current_gpu().name,
               .capability = capability_of_the_gpu(),
               .symbol = symbol,
               .shape = launch.shape,
               .cooperative = launch.is_cooperative_call,
               .parameters = parameter_bytes(launch)} {
  CUfunction function = loaded_function(launch.function);
  take_attributes(launch, function);
  take_code(modules, function);
  wait_for_the_gpu();
  capture_.allocations = allocations_reached(capture_, textures);
  require_within(most_bytes);
  OutputFile before{folder_ / capture_format::before_file};
  read_memory([&](capture_format::Memory& memory, const std::string& chunk) {
    memory.before.push_back(capture_format::checksum_of(chunk));
    before.append(chunk);
  });
}

void Snapshot::take_attributes(const LaunchCall& launch, CUfunction function) {
  capture_.registers = attribute_of(function, CU_FUNC_ATTRIBUTE_NUM_REGS);
  capture_.carveout_percent =
      attribute_of(function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, -1);
  if (launch.shape.cluster == Shape{}) {
    capture_.shape.cluster = {attribute_of(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH),
                              attribute_of(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
                              attribute_of(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)};
  }
  for (const CUlaunchAttribute& attribute : launch.attributes) {
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
      capture_.cooperative = attribute.value.cooperative != 0;
    } else if (is_replayed_as_it_is(attribute.id)) {
      const auto* const bytes = reinterpret_cast<const std::uint8_t*>(&attribute);
      capture_.attributes.emplace_back(bytes, bytes + sizeof attribute);
    }
  }
}

void Snapshot::take_code(const LoadedModules& modules, CUfunction function) {
  CUmodule handle = nullptr;
  LB_DRIVER(cuFuncGetModule, &handle, function);
  const std::string cubin = modules.cubin_with(capture_.symbol, handle);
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

void Snapshot::finish() {
  wait_for_the_gpu();
  OutputFile after{folder_ / capture_format::after_file};
  read_memory([&](capture_format::Memory& memory, const std::string& chunk) {
    const std::uint64_t checksum = capture_format::checksum_of(chunk);
    if (checksum != memory.before[memory.after.size()]) after.append(chunk);
    memory.after.push_back(checksum);
  });
  OutputFile{folder_ / capture_format::manifest_file}.append(capture_format::manifest_of(capture_));
}

}  // namespace launchbench::inject

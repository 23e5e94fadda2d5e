#include "inject/snapshot.hpp"

#include <cerrno>

#include "inject/call_detail.hpp"
#include "inject/library.hpp"
#include "inject/reachable.hpp"

namespace launchbench::inject {
namespace {

void wait_for_the_gpu() {
  if (LB_CALL(driver(), cuCtxSynchronize) != CUDA_SUCCESS)
    throw std::runtime_error{"it, or a kernel before it, faulted; try compute-sanitizer"};
}

int attribute_of(CUfunction function, CUfunction_attribute which, int otherwise = 0) {
  int value = otherwise;
  LB_CALL(driver(), cuFuncGetAttribute, &value, which, function);
  return value;
}

int capability_of_the_gpu() {
  CUdevice device = 0;
  int major = 0;
  int minor = 0;
  LB_CALL(driver(), cuCtxGetDevice, &device);
  LB_CALL(driver(), cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
          device);
  LB_CALL(driver(), cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
          device);
  return 10 * major + minor;
}

// The others name the program's events, or let the kernel overlap its neighbours.
bool is_replayed_as_it_is(CUlaunchAttributeID id) {
  return id == CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE ||
         id == CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN || id == CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP;
}

}  // namespace

CUfunction function_of(const LaunchCall& launch) {
  CUfunction function = nullptr;
  auto* const kernel = reinterpret_cast<CUkernel>(launch.function);
  if (LB_CALL(driver(), cuKernelGetFunction, &function, kernel) != CUDA_SUCCESS)
    function = launch.function;
  attribute_of(function, CU_FUNC_ATTRIBUTE_NUM_REGS);
  return function;
}

template <class Visit>
void Snapshot::read_memory(const Visit& visit) {
  std::string chunk;
  for (auto* memories : {&capture_.allocations, &capture_.variables}) {
    for (record::Memory& memory : *memories) {
      for (std::uint64_t done = 0; done < memory.bytes; done += record::chunk_bytes) {
        copy_from_device(chunk, memory.address + done,
                         std::min<std::size_t>(record::chunk_bytes, memory.bytes - done));
        visit(memory, chunk);
      }
    }
  }
}

Snapshot::Snapshot(fs::path folder, const std::string& symbol, const LaunchCall& launch,
                   const Surroundings& surroundings)
    : folder_{std::move(folder)},
      capture_{.program = program_invocation_short_name,
               .gpu = current_gpu().name,
               .capability = capability_of_the_gpu(),
               .symbol = symbol,
               .grid = {launch.grid[0], launch.grid[1], launch.grid[2]},
               .block = {launch.block[0], launch.block[1], launch.block[2]},
               .shared_bytes = launch.shared_bytes,
               .cooperative = launch.is_cooperative_call,
               .parameters = launch.parameter_bytes()} {
  CUfunction function = function_of(launch);
  take_attributes(launch, function);
  take_code(surroundings.modules, function);
  wait_for_the_gpu();
  capture_.allocations = allocations_reached(capture_, surroundings.textures);
  require_within(surroundings.most_bytes);
  OwnFile before{folder_ / record::before_file};
  read_memory([&](record::Memory& memory, const std::string& chunk) {
    memory.before.push_back(record::checksum_of(chunk));
    before.append(chunk);
  });
}

void Snapshot::take_attributes(const LaunchCall& launch, CUfunction function) {
  capture_.registers = attribute_of(function, CU_FUNC_ATTRIBUTE_NUM_REGS);
  capture_.carveout_percent =
      attribute_of(function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, -1);
  capture_.cluster = {attribute_of(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH),
                      attribute_of(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
                      attribute_of(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)};
  for (const CUlaunchAttribute& attribute : launch.attributes) {
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
      const auto& shape = attribute.value.clusterDim;
      capture_.cluster = {shape.x, shape.y, shape.z};
    } else if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
      capture_.cooperative = attribute.value.cooperative != 0;
    } else if (is_replayed_as_it_is(attribute.id)) {
      const auto* const bytes = reinterpret_cast<const std::uint8_t*>(&attribute);
      capture_.attributes.emplace_back(bytes, bytes + sizeof attribute);
    }
  }
}

void Snapshot::take_code(const LoadedModules& modules, CUfunction function) {
  CUmodule handle = nullptr;
  LB_CALL(driver(), cuFuncGetModule, &handle, function);
  const std::string cubin = modules.cubin_with(capture_.symbol, handle);
  capture_.code_checksum = record::checksum_of(cubin);
  OwnFile{folder_ / record::code_file}.append(cubin);
  for (const std::string& symbol : objects_in(cubin)) {
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    // A table of virtual functions holds addresses of code, which the loader sets anew.
    if (!symbol.starts_with("_ZTV") &&
        LB_CALL(driver(), cuModuleGetGlobal, &address, &bytes, handle, symbol.c_str()) ==
            CUDA_SUCCESS &&
        bytes > 0)
      capture_.variables.push_back({symbol, address, bytes});
  }
}

void Snapshot::require_within(std::uint64_t most_bytes) const {
  std::uint64_t bytes = 0;
  for (const auto* memories : {&capture_.allocations, &capture_.variables}) {
    for (const record::Memory& memory : *memories) bytes += memory.bytes;
  }
  if (bytes <= most_bytes) return;
  const std::string needed = std::to_string((bytes >> 20U) + 1);
  throw std::runtime_error{"it reaches nearly " + needed +
                           " MiB, which is over the limit; give --max-bytes " + needed + "Mi"};
}

void Snapshot::finish() {
  wait_for_the_gpu();
  OwnFile after{folder_ / record::after_file};
  read_memory([&](record::Memory& memory, const std::string& chunk) {
    const std::uint64_t checksum = record::checksum_of(chunk);
    if (checksum != memory.before[memory.after.size()]) after.append(chunk);
    memory.after.push_back(checksum);
  });
  OwnFile{folder_ / record::manifest_file}.append(record::manifest_of(capture_));
}

}  // namespace launchbench::inject

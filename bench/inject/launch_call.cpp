#include "inject/launch_call.hpp"

#include <algorithm>

#include "inject/driver.hpp"

namespace launchbench::inject {
namespace {

// cuLaunchCooperativeKernel takes the same as cuLaunchKernel, but for the last.
LaunchCall launch_from_words(const DriverCall& call, bool is_cooperative) {
  const auto extent = [&](std::size_t index) { return call.argument<unsigned>(index); };
  return {.function = call.argument<CUfunction>(0),
          .shape = {.grid = {extent(1), extent(2), extent(3)},
                    .block = {extent(4), extent(5), extent(6)},
                    .shared_bytes = extent(7)},
          .stream = call.stream(call.argument<CUstream>(8)),
          .parameters = call.argument<void**>(9),
          .extra = is_cooperative ? nullptr : call.argument<void**>(10),
          .is_cooperative_call = is_cooperative};
}

LaunchCall launch_from_config(const DriverCall& call, const CUlaunchConfig& config) {
  LaunchCall launch{.function = call.argument<CUfunction>(1),
                    .shape = {.grid = {config.gridDimX, config.gridDimY, config.gridDimZ},
                              .block = {config.blockDimX, config.blockDimY, config.blockDimZ},
                              .shared_bytes = config.sharedMemBytes},
                    .stream = call.stream(config.hStream),
                    .parameters = call.argument<void**>(2),
                    .extra = call.argument<void**>(3),
                    .attributes = {config.attrs, config.attrs != nullptr ? config.numAttrs : 0}};
  for (const CUlaunchAttribute& attribute : launch.attributes) {
    const auto& cluster = attribute.value.clusterDim;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
      launch.shape.cluster = {cluster.x, cluster.y, cluster.z};
  }
  return launch;
}

std::span<const std::uint8_t> packed_in(void** extra) {
  const std::uint8_t* start = nullptr;
  std::size_t size = 0;
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    const auto key = reinterpret_cast<std::uintptr_t>(extra[0]);
    if (key == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT) start = static_cast<std::uint8_t*>(extra[1]);
    if (key == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT) size = *static_cast<std::size_t*>(extra[1]);
  }
  return {start, start != nullptr ? size : 0};
}

CUkernel as_kernel(CUfunction handle) {
  return reinterpret_cast<CUkernel>(handle);
}

}  // namespace

std::span<const std::uint8_t> LaunchCall::parameter(std::size_t index,
                                                    const ParameterPlace& place) const {
  if (parameters != nullptr) return {static_cast<std::uint8_t*>(parameters[index]), place.size};
  const auto packed = packed_in(extra);
  const auto rest = packed.subspan(std::min(place.offset, packed.size()));
  return rest.first(std::min(rest.size(), place.size));
}

std::optional<LaunchCall> launch_of(const DriverCall& call) {
  const std::string_view name = call.name();
  if (name == "cuLaunchKernel") return launch_from_words(call, false);
  if (name == "cuLaunchCooperativeKernel") return launch_from_words(call, true);
  const auto* const config = call.argument<const CUlaunchConfig*>(0);
  if (name == "cuLaunchKernelEx" && config != nullptr) return launch_from_config(call, *config);
  return std::nullopt;
}

CUfunction loaded_function(CUfunction handle) {
  CUfunction function = nullptr;
  if (LB_DRIVER(cuKernelGetFunction, &function, as_kernel(handle)) != CUDA_SUCCESS)
    function = handle;
  int registers = 0;
  LB_DRIVER(cuFuncGetAttribute, &registers, CU_FUNC_ATTRIBUTE_NUM_REGS, function);
  return function;
}

std::string kernel_symbol(CUfunction handle) {
  const char* name = nullptr;
  const bool is_named = LB_DRIVER(cuKernelGetName, &name, as_kernel(handle)) == CUDA_SUCCESS ||
                        LB_DRIVER(cuFuncGetName, &name, handle) == CUDA_SUCCESS;
  return is_named && name != nullptr ? name : "";
}

std::vector<ParameterPlace> parameter_places(CUfunction handle) {
  std::vector<ParameterPlace> places;
  ParameterPlace next;
  // The function's query does not take a CUkernel, and neither says how many there are.
  while (LB_DRIVER(cuKernelGetParamInfo, as_kernel(handle), places.size(), &next.offset,
                   &next.size) == CUDA_SUCCESS ||
         LB_DRIVER(cuFuncGetParamInfo, handle, places.size(), &next.offset, &next.size) ==
             CUDA_SUCCESS)
    places.push_back(next);
  return places;
}

}  // namespace launchbench::inject

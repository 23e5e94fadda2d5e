#include "inject/launch_call.hpp"

#include <algorithm>
#include <optional>

#include "inject/library.hpp"

namespace launchbench::inject {
namespace {

template <class Shaped>
LaunchCall launch_with(const Shaped& shape, CUfunction function, void** parameters) {
  return {function,
          {shape.gridDimX, shape.gridDimY, shape.gridDimZ},
          {shape.blockDimX, shape.blockDimY, shape.blockDimZ},
          shape.sharedMemBytes,
          shape.hStream,
          parameters};
}

struct Place {
  std::size_t offset{0};
  std::size_t size{0};
};

// The function's query does not take a CUkernel.
std::optional<Place> place_of_parameter(CUfunction function, std::size_t index) {
  Place place;
  auto* const kernel = reinterpret_cast<CUkernel>(function);
  const bool exists = LB_CALL(driver(), cuKernelGetParamInfo, kernel, index, &place.offset,
                              &place.size) == CUDA_SUCCESS ||
                      LB_CALL(driver(), cuFuncGetParamInfo, function, index, &place.offset,
                              &place.size) == CUDA_SUCCESS;
  return exists ? std::optional{place} : std::nullopt;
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

}  // namespace

std::vector<record::RawBytes> LaunchCall::parameter_bytes() const {
  const auto packed = packed_in(extra);
  std::vector<record::RawBytes> values;
  while (const auto place = place_of_parameter(function, values.size())) {
    record::RawBytes value(place->size);
    if (parameters != nullptr) {
      std::memcpy(value.data(), parameters[values.size()], value.size());
    } else if (place->offset < packed.size()) {
      const auto rest = packed.subspan(place->offset);
      std::memcpy(value.data(), rest.data(), std::min(rest.size(), value.size()));
    }
    values.push_back(std::move(value));
  }
  return values;
}

LaunchCall launch_of(CUpti_CallbackId id, const void* arguments) {
  LaunchCall launch;
  if (id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx ||
      id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz) {
    const auto& given = *static_cast<const cuLaunchKernelEx_params*>(arguments);
    if (given.config == nullptr) return launch;
    launch = launch_with(*given.config, given.f, given.kernelParams);
    launch.extra = given.extra;
    launch.attributes = {given.config->attrs, given.config->numAttrs};
  } else if (id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel ||
             id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz) {
    const auto& given = *static_cast<const cuLaunchKernel_params*>(arguments);
    launch = launch_with(given, given.f, given.kernelParams);
    launch.extra = given.extra;
  } else {
    const auto& given = *static_cast<const cuLaunchCooperativeKernel_params*>(arguments);
    launch = launch_with(given, given.f, given.kernelParams);
    launch.is_cooperative_call = true;
  }
  return launch;
}

}  // namespace launchbench::inject

#include "inject/capture/attributes.hpp"

#include "inject/driver.hpp"

namespace launchbench::inject {
namespace {

// The headers of CUDA 12.4 lack this one. Its value is an unsigned.
constexpr int carveout_id = 14;
constexpr const char* access_policy = "an L2 access policy";

int attribute_of(CUfunction function, CUfunction_attribute which, int otherwise = 0) {
  int value = otherwise;
  LB_DRIVER(cuFuncGetAttribute, &value, which, function);
  return value;
}

bool is_replayed_as_it_is(int id) {
  return id == CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE ||
         id == CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN ||
         id == CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP || id == CU_LAUNCH_ATTRIBUTE_PRIORITY;
}

// These concern the launch's neighbours, or a part of L2 that the program has set aside. A replay
// has neither. Empty for an attribute that is switched off.
std::string name_as_left_out(const CUlaunchAttribute& attribute) {
  const auto& value = attribute.value;
  switch (static_cast<int>(attribute.id)) {
    case CU_LAUNCH_ATTRIBUTE_IGNORE:
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION: return "";  // It is part of the shape.
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
      return value.accessPolicyWindow.num_bytes > 0 ? access_policy : "";
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
      return value.programmaticStreamSerializationAllowed != 0 ? "programmatic dependent launch"
                                                               : "";
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT: return "a programmatic event";
    case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT: return "a launch completion event";
    default: return "the launch attribute " + std::to_string(static_cast<int>(attribute.id));
  }
}

bool has_access_policy(CUstream stream) {
  CUstreamAttrValue value{};
  const CUresult status =
      LB_DRIVER(cuStreamGetAttribute, stream, CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW, &value);
  return status == CUDA_SUCCESS && value.accessPolicyWindow.num_bytes > 0;
}

}  // namespace

Shape required_cluster_of(CUfunction function) {
  return {attribute_of(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH),
          attribute_of(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
          attribute_of(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)};
}

void take_attributes(const LaunchCall& launch, CUfunction function,
                     capture_format::Capture& capture) {
  capture.registers = attribute_of(function, CU_FUNC_ATTRIBUTE_NUM_REGS);
  capture.carveout_percent =
      attribute_of(function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, -1);
  if (launch.shape.cluster == Shape{}) capture.shape.cluster = required_cluster_of(function);
  for (const CUlaunchAttribute& attribute : launch.attributes) {
    const int id = attribute.id;
    if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
      capture.cooperative = attribute.value.cooperative != 0;
    } else if (id == carveout_id) {
      std::memcpy(&capture.carveout_percent, &attribute.value, sizeof capture.carveout_percent);
    } else if (is_replayed_as_it_is(id)) {
      const auto* const bytes = reinterpret_cast<const std::uint8_t*>(&attribute);
      capture.attributes.emplace_back(bytes, bytes + sizeof attribute);
    } else if (const std::string name = name_as_left_out(attribute); !name.empty()) {
      capture.left_out.insert(name);
    }
  }
  if (has_access_policy(launch.stream)) capture.left_out.insert(access_policy);
}

}  // namespace launchbench::inject

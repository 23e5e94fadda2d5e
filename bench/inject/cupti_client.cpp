#include "inject/cupti_client.hpp"

namespace launchbench::inject {
namespace {

void* opened = nullptr;

// Two copies in one process would not know of each other, so one that is loaded comes first.
void* open_cupti(const std::vector<std::string>& paths) {
  for (const char* name : {"libcupti.so.13", "libcupti.so.12"}) {
    if (void* loaded = dlopen(name, RTLD_LAZY | RTLD_NOLOAD)) return loaded;
  }
  for (const std::string& path : paths) {
    if (void* found = dlopen(path.c_str(), RTLD_LAZY)) return found;
  }
  throw std::runtime_error{"libcupti was not found; set CUDA_HOME to a CUDA Toolkit"};
}

}  // namespace

void* cupti() {
  return opened;
}

void check(CUptiResult status, const std::string& what) {
  if (status == CUPTI_SUCCESS) return;
  const char* name = "an error";
  LB_CUPTI(cuptiGetResultString, status, &name);
  throw std::runtime_error{"CUPTI could not " + what + ": " + name};
}

CUpti_SubscriberHandle subscribe(const std::vector<std::string>& paths,
                                 CUpti_CallbackFunc callback) {
  opened = open_cupti(paths);
  CUpti_SubscriberHandle subscriber = nullptr;
  const CUptiResult status = LB_CUPTI(cuptiSubscribe, &subscriber, callback, nullptr);
  if (status == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
    throw std::runtime_error{"the program or a profiler is using CUPTI, which serves one client"};
  check(status, "subscribe");
  return subscriber;
}

std::map<CUpti_CallbackId, const char*> driver_calls() {
  std::map<CUpti_CallbackId, const char*> names;
  for (CUpti_CallbackId id = 1; id < CUPTI_DRIVER_TRACE_CBID_SIZE; ++id) {
    const char* name = nullptr;
    if (LB_CUPTI(cuptiGetCallbackName, CUPTI_CB_DOMAIN_DRIVER_API, id, &name) == CUPTI_SUCCESS)
      names[id] = name;
  }
  return names;
}

}  // namespace launchbench::inject

#include "inject/capture/module_feed.hpp"

#include <cupti.h>

#include <atomic>
#include <cerrno>
#include <ranges>

#include "inject/driver.hpp"

namespace launchbench::inject {
namespace {

void* cupti = nullptr;
std::atomic<CUpti_SubscriberHandle> subscriber{nullptr};
void (*listener)(std::string_view) = nullptr;

void* open_cupti(const std::map<int, std::vector<std::string>>& paths) {
  // Two copies in one process would not know of each other, so one that is loaded comes first.
  for (const int major : paths | std::views::keys) {
    const std::string name = "libcupti.so." + std::to_string(major);
    if (void* loaded = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD)) return loaded;
  }
  int driver_version = 0;
  LB_DRIVER(cuDriverGetVersion, &driver_version);
  const int newest_usable = driver_version / 1000;
  for (const auto& [major, own_paths] : paths | std::views::reverse) {
    if (major > newest_usable) continue;
    for (const std::string& path : own_paths) {
      if (void* found = dlopen(path.c_str(), RTLD_LAZY)) return found;
    }
  }
  throw std::runtime_error{"no libcupti for this driver of CUDA " + std::to_string(newest_usable) +
                           " was found; set CUDA_HOME to such a CUDA Toolkit"};
}

void CUPTIAPI on_module(void* /*user*/, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId /*id*/,
                        const void* data) {
  const int errno_before = errno;
  const void* const descriptor = static_cast<const CUpti_ResourceData*>(data)->resourceDescriptor;
  const auto& loaded = *static_cast<const CUpti_ModuleResourceData*>(descriptor);
  listener({loaded.pCubin, loaded.cubinSize});
  errno = errno_before;
}

}  // namespace

void start_module_feed(const std::map<int, std::vector<std::string>>& paths,
                       void (*loaded)(std::string_view cubin)) {
  cupti = open_cupti(paths);
  listener = loaded;
  CUpti_SubscriberHandle handle = nullptr;
  const CUptiResult status = LB_CALL(cupti, cuptiSubscribe, &handle, on_module, nullptr);
  if (status == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
    throw std::runtime_error{"the program or a profiler is using CUPTI, which serves one client"};
  if (status != CUPTI_SUCCESS) {
    const char* name = "an error";
    LB_CALL(cupti, cuptiGetResultString, status, &name);
    throw std::runtime_error{std::string{"CUPTI could not subscribe: "} + name};
  }
  subscriber = handle;
  LB_CALL(cupti, cuptiEnableCallback, 1, handle, CUPTI_CB_DOMAIN_RESOURCE,
          CUPTI_CBID_RESOURCE_MODULE_LOADED);
}

// Never cuptiFinalize: it has crashed programs that use graphs.
void stop_module_feed() {
  if (auto* const handle = subscriber.exchange(nullptr)) LB_CALL(cupti, cuptiUnsubscribe, handle);
}

}  // namespace launchbench::inject

// The driver and CUPTI, opened at run time: the program may bring its own copies.
#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>

#define LB_QUOTE(name) #name
/// Calls the function `name` of an opened library. The driver's headers rename some by macros.
#define LB_CALL(library, name, ...)                                                \
  ([&] {                                                                           \
    static const auto lb_called =                                                  \
        reinterpret_cast<decltype(&(name))>(symbol_of((library), LB_QUOTE(name))); \
    return lb_called(__VA_ARGS__);                                                 \
  }())

namespace launchbench::inject {

inline void* symbol_of(void* library, const char* name) {
  void* address = dlsym(library, name);
  if (address == nullptr) throw std::runtime_error{std::string{name} + " is missing"};
  return address;
}

/// The driver is what loaded us.
inline void* driver() {
  static void* const handle = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return handle;
}

}  // namespace launchbench::inject

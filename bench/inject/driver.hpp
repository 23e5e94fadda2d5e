// Our own calls to the driver. They go straight to it, and no tool sees them.
#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include <cstdint>
#include <stdexcept>
#include <string>

#include "os/clock.hpp"
#include "timeline/timeline.hpp"

/// Calls the function that an opened library exports as `symbol`, which has the type `Signature`.
#define LB_CALL_AS(Signature, library, symbol, ...)                                \
  ([&] {                                                                           \
    static const auto lb_called = reinterpret_cast<std::add_pointer_t<Signature>>( \
        ::launchbench::inject::symbol_of((library), (symbol)));                    \
    return lb_called(__VA_ARGS__);                                                 \
  }())
#define LB_QUOTE(name) #name
/// The same for a function as its header declares it. The driver's header renames some by macros.
#define LB_CALL(library, name, ...) LB_CALL_AS(decltype(name), library, LB_QUOTE(name), __VA_ARGS__)
#define LB_DRIVER(...) LB_CALL(::launchbench::inject::driver(), __VA_ARGS__)

namespace launchbench::inject {

/// Throws std::runtime_error.
void* symbol_of(void* library, const char* name);
/// The driver is what loaded us.
void* driver();

inline std::int64_t monotonic_ns() {
  return posix_clock_ns(CLOCK_MONOTONIC);
}

/// That of the calling thread's context.
timeline::Gpu current_gpu();
/// Whether work for this stream goes into a graph that is being captured, and does not run.
bool is_being_captured(CUstream stream);

/// While another thread captures a graph, many harmless calls would spoil the capture. They do not
/// while one of these lives on the calling thread.
class CaptureSafety {
 public:
  CaptureSafety() { exchange(); }
  CaptureSafety(const CaptureSafety&) = delete;
  CaptureSafety& operator=(const CaptureSafety&) = delete;
  ~CaptureSafety() { exchange(); }

 private:
  void exchange() noexcept;

  CUstreamCaptureMode mode_{CU_STREAM_CAPTURE_MODE_RELAXED};
};

}  // namespace launchbench::inject

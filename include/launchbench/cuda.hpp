// Error checks and owners for CUDA handles. Every other CUDA call stays in plain sight.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

/// Throws CudaError, naming the call and its source line, unless the call succeeds.
#define LB_CHECK(...) ::launchbench::check((__VA_ARGS__), #__VA_ARGS__)

namespace launchbench {

/// The caller's position. Stands in for std::source_location, which C++17 lacks.
struct SourceLine {
  const char* file;
  int line;

  static constexpr SourceLine current(const char* file = __builtin_FILE(),
                                      int line = __builtin_LINE()) {
    return {file, line};
  }
};

class CudaError : public std::runtime_error {
 public:
  CudaError(std::string_view cause, std::string_view call, SourceLine where);
};

[[noreturn]] void throw_cuda_error(cudaError_t status, const char* call, SourceLine where);

inline void check(cudaError_t status, const char* call = "a CUDA call",
                  SourceLine where = SourceLine::current()) {
  if (status != cudaSuccess) throw_cuda_error(status, call, where);
}

/// Owns one handle, and converts to it so that it can be passed to CUDA as it is.
template <class Handle, auto Destroy>
class Owner {
 public:
  Owner() = default;
  Owner(Owner&& other) noexcept : handle_{std::exchange(other.handle_, Handle{})} {}
  Owner& operator=(Owner&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;
  ~Owner() { reset(); }

  operator Handle() const& { return handle_; }
  [[nodiscard]] Handle get() const& { return handle_; }
  operator Handle() const&& = delete;  // The handle dies with this temporary; name the owner.
  Handle get() const&& = delete;       // The handle dies with this temporary; name the owner.

  /// Ignores errors: after a device fault every call fails, and the first error is the cause.
  void reset() {
    if (handle_) static_cast<void>(Destroy(std::exchange(handle_, Handle{})));
  }
  /// Empties the owner, and gives the address for a creating call to fill.
  Handle* out() {
    reset();
    return &handle_;
  }
  [[nodiscard]] Handle release() { return std::exchange(handle_, Handle{}); }

 private:
  Handle handle_{};
};

using Stream = Owner<cudaStream_t, cudaStreamDestroy>;
using Event = Owner<cudaEvent_t, cudaEventDestroy>;
using Graph = Owner<cudaGraph_t, cudaGraphDestroy>;
using GraphExec = Owner<cudaGraphExec_t, cudaGraphExecDestroy>;

Stream make_stream(unsigned flags = cudaStreamNonBlocking);
Event make_event(unsigned flags = cudaEventDefault);
/// Waits for `stop`, then gives the time between the two events.
double elapsed_ns(cudaEvent_t start, cudaEvent_t stop);
/// Records what `enqueue` puts on `stream`. Ends the capture even when `enqueue` throws.
Graph capture(cudaStream_t stream, const std::function<void(cudaStream_t)>& enqueue);
GraphExec instantiate(cudaGraph_t graph);
/// For `instantiate(capture(...))`, which is safe: the result does not need the graph.
inline GraphExec instantiate(const Graph& graph) {
  return instantiate(graph.get());
}

/// An NVTX range in the `launchbench` domain, open for as long as the object lives.
class Range {
 public:
  explicit Range(const std::string& name);
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
  ~Range();
};

}  // namespace launchbench

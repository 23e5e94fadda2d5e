#include "launchbench/cuda.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "cuda/errors.hpp"
#include "os/files.hpp"

namespace launchbench {
namespace {

// The file's name and folder, without the path of whoever built it.
std::string short_path(const fs::path& file) {
  return (file.parent_path().filename() / file.filename()).string();
}

}  // namespace

CudaError::CudaError(std::string_view cause, std::string_view call, SourceLine where)
    : std::runtime_error{fmt::format("{} from {} at {}:{}", cause, shorten(call, 120),
                                     short_path(where.file), where.line)} {}

bool is_beyond_this_machine(cudaError_t status) {
  switch (status) {
    case cudaErrorMemoryAllocation:
    case cudaErrorCallRequiresNewerDriver:
    case cudaErrorUnsupportedPtxVersion:
    case cudaErrorJitCompilerNotFound:
    case cudaErrorJitCompilationDisabled:
    case cudaErrorNotSupported:
    case cudaErrorUnsupportedLimit:
    case cudaErrorUnsupportedExecAffinity:
    case cudaErrorPeerAccessUnsupported:
    case cudaErrorCdpNotSupported: return true;
    default: return false;
  }
}

void throw_cuda_error(cudaError_t status, const char* call, SourceLine where) {
  // The exception reports it, so the next check of a launch must not find it again.
  static_cast<void>(cudaGetLastError());
  const std::string cause =
      fmt::format("{} ({})", cudaGetErrorName(status), cudaGetErrorString(status));
  if (is_beyond_this_machine(status)) throw BeyondThisMachine{cause, call, where};
  throw CudaError{cause, call, where};
}

Stream make_stream(unsigned flags) {
  Stream stream;
  LB_CHECK(cudaStreamCreateWithFlags(stream.out(), flags));
  return stream;
}

Event make_event(unsigned flags) {
  Event event;
  LB_CHECK(cudaEventCreateWithFlags(event.out(), flags));
  return event;
}

double elapsed_ns(cudaEvent_t start, cudaEvent_t stop) {
  LB_CHECK(cudaEventSynchronize(stop));
  float milliseconds = 0;
  LB_CHECK(cudaEventElapsedTime(&milliseconds, start, stop));
  return static_cast<double>(milliseconds) * 1e6;
}

Graph capture(cudaStream_t stream, const std::function<void(cudaStream_t)>& enqueue) {
  const Range range{"capture"};
  Graph graph;
  LB_CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  try {
    enqueue(stream);
    LB_CHECK(cudaGetLastError());
  } catch (...) {
    // The stream is unusable until the capture ends; the error that broke it is the one to report.
    static_cast<void>(cudaStreamEndCapture(stream, graph.out()));
    static_cast<void>(cudaGetLastError());
    throw;
  }
  LB_CHECK(cudaStreamEndCapture(stream, graph.out()));
  return graph;
}

GraphExec instantiate(cudaGraph_t graph) {
  const Range range{"instantiate"};
  GraphExec executable;
  LB_CHECK(cudaGraphInstantiate(executable.out(), graph, 0));
  return executable;
}

}  // namespace launchbench

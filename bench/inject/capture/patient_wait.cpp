#include "inject/capture/patient_wait.hpp"

#include <future>
#include <thread>

#include "inject/driver.hpp"

namespace launchbench::inject {
namespace {

// A host that runs ahead can have queued seconds of work on the launch's own stream. Other streams
// have had that time too, so what they still run is more likely to be waiting.
constexpr double longest_for_own_stream_s = 10;
constexpr double longest_for_others_s = 2;
constexpr std::chrono::microseconds between_polls{100};
constexpr std::chrono::milliseconds longest_spin{20};

[[noreturn]] void give_up(const std::string& which) {
  throw NeverIdle{"a kernel on " + which +
                  " did not end, as when it waits for the host or for a later launch"};
}

void require_success(CUresult status) {
  if (status != CUDA_SUCCESS)
    throw std::runtime_error{"it, or a kernel before it, faulted; try compute-sanitizer"};
}

void wait_for_stream(CUstream stream, double longest_s) {
  const auto start = Clock::now();
  CUresult status = LB_DRIVER(cuStreamQuery, stream);
  while (status == CUDA_ERROR_NOT_READY) {
    if (seconds_since(start) > longest_s) give_up("its stream");
    // A sleep may last far longer than asked, and most waits are short.
    if (Clock::now() - start > longest_spin) std::this_thread::sleep_for(between_polls);
    status = LB_DRIVER(cuStreamQuery, stream);
  }
  require_success(status);
}

// A context cannot be polled. So a thread of its own waits, and is left behind if need be.
void wait_for_context(double longest_s) {
  CUcontext context = nullptr;
  LB_DRIVER(cuCtxGetCurrent, &context);
  std::packaged_task<CUresult()> wait{[context] {
    LB_DRIVER(cuCtxSetCurrent, context);
    return LB_DRIVER(cuCtxSynchronize);
  }};
  std::future<CUresult> status = wait.get_future();
  std::thread{std::move(wait)}.detach();
  if (status.wait_for(Seconds{longest_s}) != std::future_status::ready) give_up("another stream");
  require_success(status.get());
}

}  // namespace

void wait_for_the_stream(CUstream stream) {
  wait_for_stream(stream, longest_for_own_stream_s);
}

void wait_for_the_gpu(CUstream own_stream, double longest_s) {
  wait_for_stream(own_stream, longest_s > 0 ? longest_s : longest_for_own_stream_s);
  wait_for_context(longest_s > 0 ? longest_s : longest_for_others_s);
}

}  // namespace launchbench::inject

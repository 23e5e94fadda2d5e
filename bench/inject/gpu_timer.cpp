#include "inject/gpu_timer.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "inject/driver.hpp"

namespace launchbench::inject {
namespace {

using timeline::TimingMethod;

constexpr std::size_t most_readings_due = 256;
constexpr std::int64_t longest_shut_ns = 1'000'000;

CUevent take_event(std::vector<CUevent>& spare) {
  CUevent event = nullptr;
  if (spare.empty()) {
    LB_DRIVER(cuEventCreate, &event, CU_EVENT_DEFAULT);
    return event;
  }
  event = spare.back();
  spare.pop_back();
  return event;
}

bool do_launches_block() {
  const char* const setting = std::getenv("CUDA_LAUNCH_BLOCKING");
  return setting != nullptr && std::string_view{setting} == "1";
}

}  // namespace

std::optional<std::int64_t> ns_between_events(CUevent start, CUevent stop) {
  float milliseconds = 0;
  // The header names a later version, which older drivers lack.
  const CUresult status = LB_CALL_AS(CUresult(float*, CUevent, CUevent), driver(),
                                     "cuEventElapsedTime", &milliseconds, start, stop);
  if (status != CUDA_SUCCESS) return std::nullopt;
  return std::max(0L, std::lround(1e6 * static_cast<double>(milliseconds)));
}

GpuTimer::GpuTimer(OnReading on_reading)
    : on_reading_{std::move(on_reading)}, can_gate_{!do_launches_block()} {}

GpuTimer::Context& GpuTimer::context_for(CUcontext handle) {
  const auto [entry, is_new] = contexts_.try_emplace(handle);
  Context& context = entry->second;
  if (!is_new) return context;
  LB_DRIVER(cuCtxGetDevice, &context.device);
  // The page is ours and not the driver's, so it can still be written once the context is gone.
  const auto bytes = static_cast<std::size_t>(getpagesize());
  void* const page =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return context;
  // A fork must not leave us with a copy of the page that the GPU watches.
  madvise(page, bytes, MADV_DONTFORK);
  if (LB_DRIVER(cuMemHostRegister, page, bytes, CU_MEMHOSTREGISTER_DEVICEMAP) == CUDA_SUCCESS &&
      LB_DRIVER(cuMemHostGetDevicePointer, &context.gate.on_device, page, 0) == CUDA_SUCCESS)
    context.gate.word = static_cast<std::uint32_t*>(page);
  return context;
}

// The stream waits until the word has grown by one.
bool GpuTimer::shut_gate(const Gate& gate, CUstream stream) {
  if (gate.word == nullptr || !can_gate_ || is_gate_taken_.exchange(true)) return false;
  const std::uint32_t ticket = std::atomic_ref{*gate.word} + 1;
  shut_at_ns_ = monotonic_ns();
  shut_gate_ = gate.word;
  if (LB_DRIVER(cuStreamWaitValue32, stream, gate.on_device, ticket, CU_STREAM_WAIT_VALUE_GEQ) ==
      CUDA_SUCCESS)
    return true;
  open_gate();
  is_gate_taken_ = false;
  can_gate_ = false;
  return false;
}

// False if it was open already.
bool GpuTimer::open_gate() {
  std::uint32_t* const gate = shut_gate_.exchange(nullptr);
  if (gate != nullptr) ++std::atomic_ref{*gate};
  return gate != nullptr;
}

void GpuTimer::open_overdue_gate(std::int64_t now_ns) {
  if (now_ns - shut_at_ns_ > longest_shut_ns) open_gate();
}

std::optional<GpuTimer::Bracket> GpuTimer::begin(CUcontext context, CUstream stream,
                                                 bool wants_gate) {
  if (readings_due_ >= most_readings_due) collect();
  if (readings_due_ >= most_readings_due) return std::nullopt;
  std::unique_lock lock{mutex_, std::try_to_lock};
  if (!lock) return std::nullopt;
  Context& own = context_for(context);
  Bracket bracket{context, stream, take_event(own.spare_events), take_event(own.spare_events)};
  const Gate gate = own.gate;
  // A full queue blocks the calls below.
  lock.unlock();
  if (bracket.start == nullptr || bracket.stop == nullptr) return std::nullopt;
  bracket.is_gated = wants_gate && shut_gate(gate, stream);
  LB_DRIVER(cuEventRecord, bracket.start, stream);
  return bracket;
}

bool GpuTimer::end(const Bracket& bracket, std::optional<std::int64_t> call_ns) {
  const bool is_recorded = LB_DRIVER(cuEventRecord, bracket.stop, bracket.stream) == CUDA_SUCCESS;
  const bool stayed_shut = bracket.is_gated && open_gate();
  if (bracket.is_gated) is_gate_taken_ = false;
  // A GPU that is still busy with earlier work serves as a gate too.
  const bool was_held =
      stayed_shut || LB_DRIVER(cuEventQuery, bracket.start) == CUDA_ERROR_NOT_READY;
  const TimingMethod method = was_held ? TimingMethod::gated_events : TimingMethod::plain_events;

  const std::scoped_lock lock{ended_mutex_};
  ended_.push_back({bracket, {.call_ns = is_recorded ? call_ns.value_or(0) : 0, .method = method}});
  ++readings_due_;
  return bracket.is_gated && !stayed_shut;
}

void GpuTimer::take_ended() {
  const std::scoped_lock lock{ended_mutex_};
  readings_.insert(readings_.end(), ended_.begin(), ended_.end());
  ended_.clear();
}

void GpuTimer::recycle(const Bracket& bracket) {
  const auto context = contexts_.find(bracket.context);
  if (context == contexts_.end()) return;
  context->second.spare_events.push_back(bracket.start);
  context->second.spare_events.push_back(bracket.stop);
}

void GpuTimer::collect() {
  const std::unique_lock lock{mutex_, std::try_to_lock};
  if (!lock) return;
  // A stream ends its work in order, so the first reading that is not ready speaks for the rest.
  std::vector<CUstream> unfinished;
  take_ended();
  readings_due_ -= std::erase_if(readings_, [&](const Reading& reading) {
    const Bracket& bracket = reading.bracket;
    if (reading.timing.call_ns == 0) {
      recycle(bracket);
      return true;
    }
    if (std::ranges::count(unfinished, bracket.stream) > 0) return false;
    const auto ns = ns_between_events(bracket.start, bracket.stop);
    if (!ns) {
      unfinished.push_back(bracket.stream);
      return false;
    }
    on_reading_({reading.timing.call_ns, *ns, reading.timing.method});
    recycle(bracket);
    return true;
  });
}

}  // namespace launchbench::inject

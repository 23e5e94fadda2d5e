#include "inject/cupti_probe.hpp"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <mutex>
#include <utility>

#include "inject/call_detail.hpp"
#include "inject/cupti_client.hpp"
#include "inject/ranges.hpp"

namespace launchbench::inject {
namespace {

using record::CallKind;

constexpr std::size_t buffer_bytes = std::size_t{1} << 20U;
// For the call at which a change of callbacks is due. After that, its loop has probably ended.
constexpr std::int64_t patience_ns = 1'000'000'000;
constexpr std::size_t most_calls_waiting = 250'000;
constexpr std::size_t most_operations_waiting = 500'000;
constexpr const char* range_api = "NVTX range";
constexpr std::array traced_kinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                  CUPTI_ACTIVITY_KIND_MEMSET};

struct Watched {
  CallKind kind{CallKind::other};
  const char* api{""};
};

// CUPTI's callbacks carry no pointer of ours, and may come while the process ends.
struct State {
  CUpti_SubscriberHandle subscriber{nullptr};
  std::string step_range;
  std::map<CUpti_CallbackId, Watched> watched;
  std::atomic<bool> is_silent{false};
  std::atomic<bool> is_tracing{false};
  std::atomic<bool> wants_gpu{true};
  std::atomic<bool> has_seen_the_range{false};
  std::atomic<std::size_t> dropped_calls{0};
  std::atomic<const char*> changes_at{nullptr};  // The call at which callbacks are due to change.
  std::atomic<record::ThreadId> changes_on{record::any_thread};
  std::int64_t change_wanted_ns{0};
  bool has_traced{false};
  std::mutex changing;

  std::mutex mutex;  // For the rest.
  const char* only{nullptr};
  std::vector<record::SeenCall> calls;
  std::vector<record::SeenOperation> operations;
  record::Gpu gpu;
};

State& state() {
  static auto* const kept = new State;
  return *kept;
}

std::int64_t clock_ns(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

record::ThreadId this_thread() {
  thread_local const record::ThreadId id = gettid();
  return id;
}

void add(record::SeenCall call) {
  call.thread = this_thread();
  const std::scoped_lock lock{state().mutex};
  if (state().only != nullptr && state().only != call.api) return;
  if (state().calls.size() < most_calls_waiting) {
    state().calls.push_back(std::move(call));
  } else {
    ++state().dropped_calls;
  }
}

void enable_wanted_callbacks() {
  const std::scoped_lock one_at_a_time{state().changing};
  const char* only = [] {
    const std::scoped_lock lock{state().mutex};
    return state().only;
  }();
  for (const auto& [id, watched] : state().watched) {
    const bool is_wanted = only == nullptr || only == watched.api;
    LB_CUPTI(cuptiEnableCallback, is_wanted ? 1 : 0, state().subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
             id);
  }
}

// A thread whose call loses its callback halfway keeps that call's correlation for good, and its
// kernels can no longer be matched. So callbacks change inside a call whose own stays enabled.
void change_callbacks_if_due(const char* api) {
  if (state().changes_at != api) return;
  const record::ThreadId thread = state().changes_on;
  if (thread != record::any_thread && thread != this_thread()) return;
  if (state().changes_at.exchange(nullptr) != nullptr) enable_wanted_callbacks();
}

void note_call(CUpti_CallbackId id, const CUpti_CallbackData& data) {
  if (data.callbackSite == CUPTI_API_ENTER) {
    *data.correlationData = static_cast<std::uint64_t>(monotonic_ns());
    return;
  }
  const std::int64_t end_ns = monotonic_ns();
  const auto start_ns = static_cast<std::int64_t>(*data.correlationData);
  // It began before its callback was enabled.
  if (start_ns <= 0 || start_ns > end_ns) return;
  const Watched& watched = state().watched.at(id);
  const Launched launched = launched_by(watched.kind, id, data.functionParams);
  const auto target = reinterpret_cast<std::uintptr_t>(launched.code);
  record::SeenCall call{watched.kind, watched.api, (target << 10U) ^ id, start_ns, end_ns};
  call.destination = destination_of(watched.api, data.functionParams);
  call.shape = launched.shape;
  if (state().is_tracing)
    call.detail = std::make_shared<record::CallDetail>(detail_of(watched.kind, id, data));
  add(std::move(call));
  change_callbacks_if_due(watched.api);
  if (record::queues_work(watched.kind) && state().wants_gpu && state().wants_gpu.exchange(false)) {
    const record::Gpu gpu = current_gpu();
    const std::scoped_lock lock{state().mutex};
    state().gpu = gpu;
  }
}

void CUPTIAPI on_call(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                      const void* data) {
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API || state().is_silent) return;
  const int errno_before = errno;
  try {
    note_call(id, *static_cast<const CUpti_CallbackData*>(data));
  } catch (const std::exception&) {
    state().is_silent = true;  // Nothing may be thrown into the program.
  }
  errno = errno_before;
}

void on_range(const char* name) {
  if (state().is_silent || state().step_range != name) return;
  state().has_seen_the_range = true;
  change_callbacks_if_due(range_api);
  const std::int64_t now = monotonic_ns();
  add({CallKind::range, range_api, 0, now, now,
       state().is_tracing ? std::make_shared<record::CallDetail>() : nullptr});
}

// Newer versions of a record only add fields at the end.
template <class Record>
record::SeenOperation timing_of(const Record& given) {
  return {given.correlationId,
          static_cast<std::int64_t>(given.start),
          static_cast<std::int64_t>(given.end),
          {.stream = given.streamId}};
}

record::SeenOperation operation_of(const CUpti_Activity& activity) {
  if (activity.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
    const auto& kernel = reinterpret_cast<const CUpti_ActivityKernel9&>(activity);
    record::SeenOperation seen = timing_of(kernel);
    seen.facts.kernel = kernel.name != nullptr ? kernel.name : "kernel";
    seen.facts.grid = {kernel.gridX, kernel.gridY, kernel.gridZ};
    seen.facts.block = {kernel.blockX, kernel.blockY, kernel.blockZ};
    seen.facts.registers = kernel.registersPerThread;
    return seen;
  }
  if (activity.kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
    const auto& copy = reinterpret_cast<const CUpti_ActivityMemcpy5&>(activity);
    record::SeenOperation seen = timing_of(copy);
    seen.facts.direction = "on_device";
    if (copy.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD) seen.facts.direction = "to_device";
    if (copy.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH) seen.facts.direction = "to_host";
    seen.facts.is_pageable = copy.srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
                             copy.dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
    seen.facts.bytes = static_cast<double>(copy.bytes);
    return seen;
  }
  if (activity.kind != CUPTI_ACTIVITY_KIND_MEMSET) return {};
  return timing_of(reinterpret_cast<const CUpti_ActivityMemset4&>(activity));
}

void CUPTIAPI lend_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* max_records) {
  *buffer = static_cast<std::uint8_t*>(std::malloc(buffer_bytes));
  *size = *buffer != nullptr ? buffer_bytes : 0;
  *max_records = 0;
}

void CUPTIAPI read_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                          std::size_t /*size*/, std::size_t valid_bytes) {
  CUpti_Activity* activity = nullptr;
  while (!state().is_silent &&
         LB_CUPTI(cuptiActivityGetNextRecord, buffer, valid_bytes, &activity) == CUPTI_SUCCESS) {
    record::SeenOperation seen = operation_of(*activity);
    const std::scoped_lock lock{state().mutex};
    if (seen.start_ns != 0 && seen.end_ns >= seen.start_ns &&
        state().operations.size() < most_operations_waiting)
      state().operations.push_back(std::move(seen));
  }
  std::free(buffer);
}

// A callback cannot be taken back, so CUPTI's next client gets its usual clock from this one.
std::uint64_t CUPTIAPI timestamp() {
  return static_cast<std::uint64_t>(clock_ns(state().is_silent ? CLOCK_REALTIME : CLOCK_MONOTONIC));
}

}  // namespace

std::int64_t monotonic_ns() {
  return clock_ns(CLOCK_MONOTONIC);
}

CuptiProbe::CuptiProbe(const record::Orders& orders) {
  state().step_range = orders.range;
  state().subscriber = subscribe(orders.cupti, on_call);
  for (const auto& [id, name] : driver_calls()) {
    if (const CallKind kind = kind_of_call(name); kind != CallKind::other)
      state().watched[id] = {kind, name};
  }
}

void CuptiProbe::start_listening() {
  enable_wanted_callbacks();
  if (!state().step_range.empty()) listen_to_ranges(on_range);
}

std::int64_t CuptiProbe::now_ns() {
  return monotonic_ns();
}

// Less this thread's own, which is the watcher's.
std::int64_t CuptiProbe::cpu_ns() {
  return clock_ns(CLOCK_PROCESS_CPUTIME_ID) - clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

void CuptiProbe::watch(const char* api, record::ThreadId thread) {
  const std::scoped_lock lock{state().mutex};
  const char* before = std::exchange(state().only, api);
  state().calls.clear();
  state().wants_gpu = api == nullptr;
  if (before == api) return;
  state().change_wanted_ns = monotonic_ns();
  state().changes_on = thread;
  state().changes_at = api != nullptr ? api : before;
}

void CuptiProbe::set_tracing(bool is_on) {
  if (state().is_tracing == is_on) return;
  if (is_on) {
    state().has_traced = true;
    // An earlier client may have left its own clock, in whose units every duration would then be.
    check(LB_CUPTI(cuptiActivityRegisterTimestampCallback, timestamp), "take our clock");
    check(LB_CUPTI(cuptiActivityRegisterCallbacks, lend_buffer, read_buffer), "take our buffers");
    for (const auto kind : traced_kinds)
      check(LB_CUPTI(cuptiActivityEnable, kind), "start tracing");
  }
  state().is_tracing = is_on;
  if (is_on) return;
  for (const auto kind : traced_kinds) LB_CUPTI(cuptiActivityDisable, kind);
}

std::vector<record::SeenCall> CuptiProbe::take_calls() {
  const bool is_overdue = monotonic_ns() > state().change_wanted_ns + patience_ns;
  if (is_overdue && state().changes_at.exchange(nullptr) != nullptr) enable_wanted_callbacks();
  // With room made here, the program's threads seldom allocate.
  std::vector<record::SeenCall> room;
  room.reserve(2048);
  const std::scoped_lock lock{state().mutex};
  return std::exchange(state().calls, std::move(room));
}

std::vector<record::SeenOperation> CuptiProbe::take_operations(bool gives_up) {
  LB_CUPTI(cuptiActivityFlushAll,
           gives_up ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : CUPTI_ACTIVITY_FLAG_NONE);
  const std::scoped_lock lock{state().mutex};
  return std::exchange(state().operations, {});
}

record::Gpu CuptiProbe::gpu() {
  const std::scoped_lock lock{state().mutex};
  return state().gpu;
}

bool CuptiProbe::has_seen_the_range() {
  return state().has_seen_the_range;
}

std::size_t CuptiProbe::dropped_calls() {
  return state().dropped_calls;
}

// Never cuptiFinalize: it has crashed programs that use graphs.
void CuptiProbe::release() {
  fall_silent();
  if (state().is_tracing) {
    for (const auto kind : traced_kinds) LB_CUPTI(cuptiActivityDisable, kind);
  }
  // The next client must not be handed a buffer of ours.
  if (state().has_traced) LB_CUPTI(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  LB_CUPTI(cuptiUnsubscribe, state().subscriber);
}

void CuptiProbe::fall_silent() {
  state().is_silent = true;
}

}  // namespace launchbench::inject

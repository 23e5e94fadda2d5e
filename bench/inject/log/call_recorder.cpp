#include "inject/log/call_recorder.hpp"

#include <utility>

#include "inject/driver.hpp"
#include "inject/log/native_stack.hpp"
#include "timeline/call_context.hpp"

namespace launchbench::inject {
namespace {

// What the gate and two events add on the GPU.
constexpr std::int64_t gpu_cost_of_a_timing_ns = 4000;
// More than this is the driver holding us up for a full queue, as it would have the program.
constexpr std::int64_t most_charged_for_a_call_ns = 100'000;
constexpr std::uint32_t least_polls_in_a_wait = 2;
constexpr std::int64_t most_between_polls_ns = 100'000;
// Where one place was due for timing, the next ones may be too.
constexpr int calls_to_stay_alert = 16;
constexpr std::int64_t follow_again_after_ns = 100'000'000;

// Its call waits for the GPU, which a shut gate would keep it from.
bool may_wait(const Request& request) {
  return request.is_pageable || request.is_synchronous;
}

}  // namespace

CallRecorder::CallRecorder(EventLog& log, HostSampler& sampler, std::int64_t start_ns)
    : log_{log}, sampler_{sampler}, look_{log, kernels_, start_ns} {}

void CallRecorder::on_call(DriverCall& call) {
  if (!record_if_familiar(call)) handle_in_full(call);
}

std::uint64_t CallRecorder::fingerprint_in_context(const DriverCall& call, CallingThread& thread) {
  // Only a call that is not familiar can have switched it.
  if (thread.cuda_context == nullptr) LB_DRIVER(cuCtxGetCurrent, &thread.cuda_context);
  thread.quick.seed = timeline::mixed(generation_, word_of(thread.cuda_context));
  return fingerprint_of(call.entry(), call.arguments(), thread.quick.seed);
}

[[gnu::flatten]] bool CallRecorder::record_if_familiar(DriverCall& call) {
  const bool can_be_familiar = fingerprint_of(call.entry(), call.arguments(), 0) != 0;
  if (!can_be_familiar || open_captures_ > 0 || !is_watching) return false;
  CallingThread& thread = calling_thread();
  thread.pick.reset();
  const FamiliarCall* const known =
      thread.quick.familiar.find(fingerprint_in_context(call, thread));
  const std::int64_t start_ns = monotonic_ns();
  if (known == nullptr || start_ns >= thread.follow_again_at_ns) return false;
  timeline::CallContext context = thread.quick.context;
  const std::uint64_t place = context.next(known->key.exact, known->key.any_size);
  bool rests = true;
  if (log_.keeps_calls) {
    if (known->kind == CallKind::wait && timer_.has_readings_due()) return false;
    if (look_.wants(start_ns)) return false;
    rests = queues_work(known->kind) && schedule_.rests(place, start_ns);
    if (queues_work(known->kind) && !rests) {
      thread.pick = schedule_.pick(place, known->key.any_size, start_ns);
      if (thread.pick != TimingSchedule::Pick::no) return false;
      thread.pick.reset();
    }
  }
  thread.quick.context = context;
  thread.failed_polls = 0;
  if (!call.make()) return true;
  const timeline::Call logged{start_ns,     monotonic_ns(), known->operation,         known->stream,
                              known->event, thread.id,      thread.take_observer_ns()};
  log_.add(logged);
  thread.calls_since_a_timing = std::min(thread.calls_since_a_timing + 1, calls_to_stay_alert);
  if (rests && thread.calls_since_a_timing == calls_to_stay_alert) {
    thread.quick.queue = &log_.calls();
    thread.quick.thread = thread.id;
    thread.quick.offer(call);
  }
  return true;
}

void CallRecorder::remember(const DriverCall& call, const FamiliarCall& known,
                            CallingThread& thread) {
  const bool awaits_timing =
      queues_work(known.kind) && log_.keeps_calls && !schedule_.has_timed(known.key.any_size);
  if (awaits_timing || fingerprint_of(call.entry(), call.arguments(), 0) == 0) return;
  thread.quick.familiar.add(fingerprint_in_context(call, thread), known);
}

[[gnu::noinline]] void CallRecorder::handle_in_full(DriverCall& call) {
  CallingThread& thread = calling_thread();
  thread.cuda_context = nullptr;
  if (!follow(call)) return;
  const auto launch = launch_of(call);
  const auto request = is_watching ? request_of(call, launch) : std::nullopt;
  if (request && call.role() == Role::poll) {
    record_poll(call, *request, thread);
  } else if (request) {
    // What goes into a graph does not run now.
    const bool is_captured =
        open_captures_ > 0 && request->stream != nullptr && is_being_captured(request->stream);
    if (!is_captured) record(call, *request, thread);
  }
  if (call.role() == Role::instantiate && call.make()) graphs_.note_instantiation(call);
}

bool CallRecorder::follow(DriverCall& call) {
  switch (call.role()) {
    case Role::begin_capture:
      // It is counted first, so that no other thread sets out to time something meanwhile.
      ++open_captures_;
      end_shortcuts();
      if (!call.make()) --open_captures_;
      return false;
    case Role::end_capture: {
      const bool was_open = is_being_captured(call.stream(call.argument<CUstream>(0)));
      call.make();
      if (was_open && !is_being_captured(call.stream(call.argument<CUstream>(0)))) --open_captures_;
      return false;
    }
    case Role::add_node:
      if (call.make()) graphs_.note_added_node(call);
      return false;
    case Role::change_graph: graphs_.note_change(call); return false;
    case Role::destroy_stream:
      call.make();
      ++generation_;
      end_shortcuts();
      return false;
    case Role::unload_code:
      call.make();
      forget_code();
      return false;
    case Role::end_context: end_context(call); return false;
    default: return true;
  }
}

void CallRecorder::forget_code() {
  kernels_.forget();
  log_.forget_keys();
  ++generation_;
  end_shortcuts();
}

void CallRecorder::end_context(DriverCall& call) {
  const bool is_primary = call.name() != "cuCtxDestroy";
  bool has_ended = false;
  timer_.while_paused([&] {
    has_ended = call.make();
    // A release ends the context only if it was the last.
    if (has_ended && call.name() == "cuDevicePrimaryCtxRelease") {
      unsigned flags = 0;
      int is_active = 0;
      LB_DRIVER(cuDevicePrimaryCtxGetState, call.argument<CUdevice>(0), &flags, &is_active);
      has_ended = is_active == 0;
    }
    return [&](CUcontext context, CUdevice device) {
      if (!has_ended) return false;
      return is_primary ? device == call.argument<CUdevice>(0)
                        : context == call.argument<CUcontext>(0);
    };
  });
  if (!has_ended) return;
  graphs_.forget_twins();
  forget_code();
}

timeline::Id CallRecorder::operation_id(const DriverCall& call, const Request& request,
                                        const CallKey& key, CallingThread& thread) {
  return thread.operations.get(key.exact + generation_, [&] {
    if (const auto known = log_.find_operation(key)) return *known;
    thread.took_time = true;
    Operation operation = operation_of(call, request);
    if (request.launch != nullptr) {
      kernels_.describe(request.launch->function, operation);
      thread.has_a_new_kernel = look_.note_kernel(key.any_size);
    }
    if (request.kind == CallKind::copy || request.kind == CallKind::fill)
      operation.caller = calling_library();
    return log_.id_of(std::move(operation), key);
  });
}

std::optional<GpuTimer::Bracket> CallRecorder::begin_timing(CUstream stream, bool wants_gate,
                                                            CallingThread& thread) {
  const CaptureSafety safety;
  const StreamPlace place = thread.place_of(stream, generation_, log_);
  if (!place.is_of_this_context) return std::nullopt;
  return timer_.begin(place.context, stream, wants_gate);
}

void CallRecorder::record(DriverCall& call, const Request& request, CallingThread& thread) {
  const std::int64_t entry_ns = monotonic_ns();
  // While a graph is captured, a call of ours could spoil it.
  const bool may_time = log_.keeps_calls && open_captures_ == 0;
  const CallKey key = key_of(call, request);
  const std::uint64_t place = thread.quick.context.next(key.exact, key.any_size);

  const auto picked = std::exchange(thread.pick, std::nullopt);

  Graphs::Launch graph;
  if (request.kind == CallKind::graph)
    graph = graphs_.prepare_launch(request.graph, request.stream, may_time);
  std::optional<GpuTimer::Bracket> bracket;
  if (graph.twin != nullptr) {
    call.replace_argument(0, graph.twin);
  } else if (may_time && queues_work(request.kind) && request.stream != nullptr) {
    const auto pick = picked ? *picked : schedule_.pick(place, key.any_size, entry_ns);
    const bool wants_gate =
        pick == TimingSchedule::Pick::yes && !may_wait(request) && !graph.may_wait;
    if (pick != TimingSchedule::Pick::no)
      bracket = begin_timing(request.stream, wants_gate, thread);
  }

  if (bracket) thread.calls_since_a_timing = 0;

  const bool was_delayed = bracket || request.kind == CallKind::graph;
  timeline::Call logged{.start_ns = was_delayed ? monotonic_ns() : entry_ns};
  const bool has_succeeded = call.make();
  logged.end_ns = monotonic_ns();
  thread.observer_ns += logged.start_ns - entry_ns;

  const bool has_waited = request.kind == CallKind::wait || may_wait(request);
  if (bracket || (has_waited && may_time && timer_.has_readings_due())) {
    const CaptureSafety safety;
    const auto call_ns = has_succeeded ? std::optional{logged.start_ns} : std::nullopt;
    if (bracket && timer_.end(*bracket, call_ns)) schedule_.note_that_it_waited(key.any_size);
    if (has_waited || timer_.has_many_readings_due()) timer_.collect();
    const std::int64_t now_ns = monotonic_ns();
    const std::int64_t host_ns = logged.start_ns - entry_ns + now_ns - logged.end_ns;
    const std::int64_t cost_ns =
        std::min(host_ns, most_charged_for_a_call_ns) + (bracket ? gpu_cost_of_a_timing_ns : 0);
    schedule_.charge(cost_ns, now_ns);
    log_.observer_ns += cost_ns;
    thread.took_time = true;
  }
  if (!has_succeeded) return;
  logged.operation =
      request.kind == CallKind::graph ? graph.operation : operation_id(call, request, key, thread);
  add(request, key, logged, thread);
  remember(call, {key, logged.operation, logged.stream, logged.event, request.kind}, thread);
}

// A loop of polls that ends in success is logged as one wait.
void CallRecorder::record_poll(DriverCall& call, const Request& request, CallingThread& thread) {
  const void* const target =
      request.event != nullptr ? static_cast<const void*>(request.event) : request.stream;
  const std::int64_t now_ns = monotonic_ns();
  // A thread that does something else between its polls is not waiting.
  const bool was_elsewhere =
      now_ns - std::exchange(thread.last_poll_ns, now_ns) > most_between_polls_ns;
  if (std::exchange(thread.polled, target) != target || was_elsewhere) thread.failed_polls = 0;
  if (thread.failed_polls == 0) thread.first_poll_ns = now_ns;
  const bool is_ready = call.make();
  if (call.status() == CUDA_ERROR_NOT_READY) {
    ++thread.failed_polls;
    return;
  }
  if (std::exchange(thread.failed_polls, 0) < least_polls_in_a_wait || !is_ready) return;
  const CallKey key = key_of(call, request);
  timeline::Call logged{thread.first_poll_ns, monotonic_ns()};
  logged.operation = operation_id(call, request, key, thread);
  add(request, key, logged, thread);
}

void CallRecorder::add(const Request& request, const CallKey& key, timeline::Call& logged,
                       CallingThread& thread) {
  const StreamPlace place = thread.place_of(request.stream, generation_, log_);
  logged.stream = place.stream;
  logged.event = static_cast<std::uint32_t>(word_of(request.event) >> 4U);
  logged.thread = thread.id;
  logged.observer_ns = thread.take_observer_ns();
  log_.add(logged);
  thread.failed_polls = 0;

  if (logged.end_ns >= thread.follow_again_at_ns) {
    thread.follow_again_at_ns = logged.end_ns + follow_again_after_ns;
    sampler_.follow_this_thread(thread.id);
    // The program may have changed how its context waits.
    if (place.is_of_this_context) log_.id_of(current_gpu());
    thread.took_time = true;
  }
  const bool is_new = std::exchange(thread.has_a_new_kernel, false);
  if (log_.keeps_calls && (is_new || look_.wants(logged.end_ns))) {
    look_.record(request, key.any_size, logged.start_ns);
    thread.took_time = true;
  }
  if (std::exchange(thread.took_time, false)) thread.observer_ns = monotonic_ns() - logged.end_ns;
}

void CallRecorder::on_step_range(bool begins) {
  if (!is_watching) return;
  const CallKind kind = begins ? CallKind::step_start : CallKind::step_end;
  const timeline::Id mark = log_.id_of({.kind = kind, .api = begins ? "range start" : "range end"});
  CallingThread& thread = calling_thread();
  const std::int64_t now_ns = monotonic_ns();
  log_.add(
      {now_ns, now_ns, mark, thread.place_of(nullptr, generation_, log_).stream, 0, thread.id});
}

}  // namespace launchbench::inject

#include "gpu/activity.hpp"

#include <cupti.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "core/demangle.hpp"
#include "core/toolkit.hpp"
#include "launchbench/cuda.hpp"
#include "os/shared_library.hpp"

namespace launchbench::activity {
namespace {

constexpr std::size_t buffer_bytes = std::size_t{1} << 20U;

const SharedLibrary& cupti() {
  static const SharedLibrary library{
      toolkit_library(fmt::format("libcupti.so.{}", CUDART_VERSION / 1000))};
  return library;
}

void check(CUptiResult status, const char* call, SourceLine where = SourceLine::current()) {
  if (status == CUPTI_SUCCESS) return;
  const char* name = "a CUPTI error";
  LB_SYMBOL(cupti(), cuptiGetResultString)(status, &name);
  throw CudaError{name, call, where};
}

#define LB_CUPTI(name, ...) check(LB_SYMBOL(cupti(), name)(__VA_ARGS__), #name)

// CUPTI's callbacks carry no pointer of ours, and come from a thread of its own.
struct Store {
  std::mutex mutex;
  Batch batch;
  bool keeps_timeline{false};
  std::vector<TraceEvent> timeline;
};

Store& store() {
  static auto* const kept = new Store;  // Outlives CUPTI's own shutdown.
  return *kept;
}

bool is_started = false;
thread_local std::uint32_t last_correlation = 0;

// Newer versions of these records only add fields at the end.
template <class Record>
void add_span(const CUpti_Activity* activity, std::string (*name_of)(const Record&)) {
  const auto& record = *reinterpret_cast<const Record*>(activity);
  if (record.start == 0 || record.end < record.start) {
    ++store().batch.dropped;
    return;
  }
  store().batch.spans.push_back({record.start, record.end, record.correlationId});
  if (!store().keeps_timeline) return;
  store().timeline.push_back({name_of(record), "gpu", fmt::format("GPU stream {}", record.streamId),
                              static_cast<std::int64_t>(record.start),
                              static_cast<std::int64_t>(record.end), record.correlationId});
}

void add_api_call(const CUpti_ActivityAPI& call) {
  const bool runtime = call.kind == CUPTI_ACTIVITY_KIND_RUNTIME;
  if (runtime && call.cbid == CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020) return;
  const char* versioned = "unknown";
  LB_SYMBOL(cupti(), cuptiGetCallbackName)
  (runtime ? CUPTI_CB_DOMAIN_RUNTIME_API : CUPTI_CB_DOMAIN_DRIVER_API, call.cbid, &versioned);
  const std::string name = versioned;
  store().timeline.push_back({name.substr(0, name.rfind("_v")), "api", "CUDA API",
                              static_cast<std::int64_t>(call.start),
                              static_cast<std::int64_t>(call.end), call.correlationId});
}

void add_record(const CUpti_Activity* record) {
  switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      add_span<CUpti_ActivityKernel9>(record, [](const auto& kernel) {
        return demangle(kernel.name != nullptr ? kernel.name : "kernel");
      });
      break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      add_span<CUpti_ActivityMemcpy5>(record, [](const auto&) { return std::string{"memcpy"}; });
      break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
      add_span<CUpti_ActivityMemset4>(record, [](const auto&) { return std::string{"memset"}; });
      break;
    case CUPTI_ACTIVITY_KIND_RUNTIME:
    case CUPTI_ACTIVITY_KIND_DRIVER:
      add_api_call(*reinterpret_cast<const CUpti_ActivityAPI*>(record));
      break;
    default: break;
  }
}

void CUPTIAPI lend_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* max_records) {
  *buffer = static_cast<std::uint8_t*>(std::malloc(buffer_bytes));
  *size = *buffer != nullptr ? buffer_bytes : 0;
  *max_records = 0;
}

void CUPTIAPI read_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                          std::size_t /*size*/, std::size_t valid_bytes) {
  const std::scoped_lock lock{store().mutex};
  const auto next = LB_SYMBOL(cupti(), cuptiActivityGetNextRecord);
  for (CUpti_Activity* record = nullptr; next(buffer, valid_bytes, &record) == CUPTI_SUCCESS;) {
    add_record(record);
  }
  std::free(buffer);
}

void CUPTIAPI note_correlation(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId /*id*/,
                               const void* data) {
  if (domain == CUPTI_CB_DOMAIN_RUNTIME_API) {
    last_correlation = static_cast<const CUpti_CallbackData*>(data)->correlationId;
  }
}

std::string try_to_start() {
  try {
    // Subscribing comes first: it is what fails when another tool holds CUPTI.
    CUpti_SubscriberHandle subscriber = nullptr;
    LB_CUPTI(cuptiSubscribe, &subscriber, note_correlation, nullptr);
    is_started = true;
    LB_CUPTI(cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API,
             CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020);
    LB_CUPTI(cuptiActivityRegisterCallbacks, lend_buffer, read_buffer);
    // KIND_KERNEL would serialise kernels.
    LB_CUPTI(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    LB_CUPTI(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_MEMCPY);
    LB_CUPTI(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_MEMSET);
    return next_correlation() != 0 ? "" : "CUPTI does not see this program's calls";
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

}  // namespace

const std::string& start() {
  static const std::string problem = try_to_start();
  return problem;
}

bool started() {
  return is_started;
}

void keep_timeline() {
  {
    const std::scoped_lock lock{store().mutex};
    if (std::exchange(store().keeps_timeline, true)) return;
  }
  LB_CUPTI(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_RUNTIME);
  LB_CUPTI(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_DRIVER);
}

// CUPTI numbers all API calls in order, across threads; a harmless one reads the counter.
std::uint32_t next_correlation() {
  int device = 0;
  launchbench::check(cudaGetDevice(&device), "cudaGetDevice");
  return last_correlation;
}

Batch take() {
  LB_CUPTI(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  std::size_t dropped = 0;
  LB_CUPTI(cuptiActivityGetNumDroppedRecords, nullptr, 0, &dropped);
  const std::scoped_lock lock{store().mutex};
  store().batch.dropped += dropped;
  return std::exchange(store().batch, {});
}

std::vector<TraceEvent> take_timeline() {
  take();
  const std::scoped_lock lock{store().mutex};
  return std::exchange(store().timeline, {});
}

double busy_ns(std::vector<Span> spans) {
  std::ranges::sort(spans, {}, &Span::start_ns);
  std::uint64_t busy = 0;
  std::uint64_t covered_to = 0;
  for (const Span& span : spans) {
    if (span.end_ns > covered_to) busy += span.end_ns - std::max(span.start_ns, covered_to);
    covered_to = std::max(covered_to, span.end_ns);
  }
  return static_cast<double>(busy);
}

std::vector<double> times_between(const Batch& batch, const std::vector<std::uint32_t>& marks) {
  if (batch.dropped > 0) {
    throw std::runtime_error{
        fmt::format("CUPTI dropped {} records, so the times are incomplete; use the event timer",
                    batch.dropped)};
  }
  std::vector<std::vector<Span>> spans_of_pair(marks.size() / 2);
  for (const Span& span : batch.spans) {
    const auto passed =
        static_cast<std::size_t>(std::ranges::lower_bound(marks, span.correlation) - marks.begin());
    if (passed % 2 == 1) spans_of_pair[passed / 2].push_back(span);
  }
  std::vector<double> times;
  for (auto& spans : spans_of_pair) {
    if (spans.empty())
      throw std::runtime_error{"the call ran nothing on the GPU; time it with the host timer"};
    times.push_back(busy_ns(std::move(spans)));
  }
  return times;
}

}  // namespace launchbench::activity

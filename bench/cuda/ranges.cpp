#include "cuda/ranges.hpp"

#include <nvtx3/nvToolsExt.h>

#include <unordered_map>

#include "launchbench/cuda.hpp"
#include "os/clock.hpp"

namespace launchbench {
namespace {

struct Recording {
  bool on{false};
  std::vector<TraceEvent> open;
  std::vector<TraceEvent> ended;
};
thread_local Recording recording;

nvtxDomainHandle_t domain() {
  static auto* const handle = nvtxDomainCreateA("launchbench");
  return handle;
}

// Only registered strings can start a capture in Nsight Systems.
nvtxStringHandle_t registered(const std::string& name) {
  thread_local std::unordered_map<std::string, nvtxStringHandle_t> handles;
  const auto [entry, is_new] = handles.try_emplace(name, nullptr);
  if (is_new) entry->second = nvtxDomainRegisterStringA(domain(), name.c_str());
  return entry->second;
}

}  // namespace

Range::Range(const std::string& name) {
  nvtxEventAttributes_t attributes{};
  attributes.version = NVTX_VERSION;
  attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  attributes.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  attributes.message.registered = registered(name);
  nvtxDomainRangePushEx(domain(), &attributes);
  if (!recording.on) return;
  recording.open.push_back({.name = name,
                            .category = "range",
                            .track = "ranges",
                            .start_ns = posix_clock_ns(CLOCK_REALTIME)});
}

Range::~Range() {
  nvtxDomainRangePop(domain());
  if (recording.open.empty()) return;
  recording.open.back().end_ns = posix_clock_ns(CLOCK_REALTIME);
  recording.ended.push_back(std::move(recording.open.back()));
  recording.open.pop_back();
}

void start_recording_ranges() {
  recording.on = true;
}

std::vector<TraceEvent> take_recorded_ranges() {
  return std::exchange(recording.ended, {});
}

}  // namespace launchbench

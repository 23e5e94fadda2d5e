#include "inject/ranges.hpp"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <atomic>
#include <mutex>
#include <set>
#include <vector>

namespace launchbench::inject {
namespace {

constexpr int deepest_named = 64;

std::atomic<void (*)(const char*)> listener{nullptr};
thread_local std::vector<std::string> open_ranges;
thread_local int depth = 0;

const char* message_of(const nvtxEventAttributes_t* attributes) {
  if (attributes == nullptr) return "";
  if (attributes->messageType == NVTX_MESSAGE_TYPE_REGISTERED)
    return reinterpret_cast<const char*>(attributes->message.registered);
  return attributes->messageType == NVTX_MESSAGE_TYPE_ASCII ? attributes->message.ascii : "";
}

nvtxRangeId_t start(const char* name) {
  if (const auto begun = listener.load(); begun != nullptr && name != nullptr) begun(name);
  return 0;
}

int push(const char* name) {
  start(name);
  if (depth < deepest_named) open_ranges.emplace_back(name != nullptr ? name : "");
  return depth++;
}

int pop() {
  if (depth == 0) return -1;
  if (depth <= deepest_named) open_ranges.pop_back();
  return --depth;
}

// The handle of a registered string or of a domain is the address of its text.
const char* keep(const char* text) {
  static auto* const texts = new std::set<std::string>;  // Outlives the program's own statics.
  static std::mutex mutex;
  const std::scoped_lock lock{mutex};
  return texts->emplace(text != nullptr ? text : "").first->c_str();
}

class Module {
 public:
  Module(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule id) {
    callbacks.GetModuleFunctionTable(id, &table_, &size_);
  }

  template <class Function>
  void set(unsigned id, const Function& function) const {
    if (id < size_) *table_[id] = reinterpret_cast<NvtxFunctionPointer>(+function);
  }

 private:
  NvtxFunctionTable table_{nullptr};
  unsigned size_{0};
};

void attach(const NvtxExportTableCallbacks& callbacks) {
  using Attributes = const nvtxEventAttributes_t*;
  const Module core{callbacks, NVTX_CB_MODULE_CORE};
  core.set(NVTX_CBID_CORE_RangePushA, push);
  core.set(NVTX_CBID_CORE_RangePushW, [](const wchar_t*) { return push(""); });
  core.set(NVTX_CBID_CORE_RangePushEx, [](Attributes given) { return push(message_of(given)); });
  core.set(NVTX_CBID_CORE_RangePop, pop);
  core.set(NVTX_CBID_CORE_RangeStartA, start);
  core.set(NVTX_CBID_CORE_RangeStartEx, [](Attributes given) { return start(message_of(given)); });
  const Module domains{callbacks, NVTX_CB_MODULE_CORE2};
  domains.set(NVTX_CBID_CORE2_DomainCreateA, keep);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringA,
              [](void*, const char* text) { return keep(text); });
  domains.set(NVTX_CBID_CORE2_DomainRangePushEx,
              [](void*, Attributes given) { return push(message_of(given)); });
  domains.set(NVTX_CBID_CORE2_DomainRangePop, [](void*) { return pop(); });
  domains.set(NVTX_CBID_CORE2_DomainRangeStartEx,
              [](void*, Attributes given) { return start(message_of(given)); });
}

}  // namespace

std::string innermost_range() {
  return open_ranges.empty() ? "" : open_ranges.back();
}

void listen_to_ranges(void (*begun)(const char* name)) {
  listener = begun;
}

}  // namespace launchbench::inject

// NOLINTNEXTLINE(readability-identifier-naming): NVTX looks for this name.
extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(
    NvtxGetExportTableFunc_t get_table) {
  const void* callbacks = get_table(NVTX_ETID_CALLBACKS);
  if (callbacks == nullptr) return 0;
  launchbench::inject::attach(*static_cast<const NvtxExportTableCallbacks*>(callbacks));
  return 1;
}

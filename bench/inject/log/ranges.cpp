#include "inject/log/ranges.hpp"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <array>
#include <atomic>
#include <mutex>
#include <set>
#include <string_view>

namespace launchbench::inject {
namespace {

constexpr nvtxRangeId_t id_of_the_wanted_range = 1;
constexpr std::size_t most_registered_texts = 20'000;

struct Wanted {
  std::string name;
  void (*listener)(bool);
};
std::atomic<const Wanted*> wanted{nullptr};

// A static destructor may use ranges after its thread's objects are gone. So this needs none.
struct OpenRange {
  std::array<char, 96> name;
  bool is_wanted;
};
thread_local std::array<OpenRange, 32> open_ranges;
thread_local std::size_t depth = 0;

const char* message_of(const nvtxEventAttributes_t* attributes) {
  if (attributes == nullptr) return "";
  if (attributes->messageType == NVTX_MESSAGE_TYPE_REGISTERED)
    return reinterpret_cast<const char*>(attributes->message.registered);
  return attributes->messageType == NVTX_MESSAGE_TYPE_ASCII ? attributes->message.ascii : "";
}

nvtxRangeId_t start(const char* name) {
  const Wanted* const range = wanted;
  if (range == nullptr || name == nullptr || range->name != name) return 0;
  range->listener(true);
  return id_of_the_wanted_range;
}

void end(nvtxRangeId_t id) {
  if (id == id_of_the_wanted_range) wanted.load()->listener(false);
}

int push(const char* name) {
  const bool is_wanted = start(name) == id_of_the_wanted_range;
  if (depth < open_ranges.size()) {
    auto& [text, is_it] = open_ranges[depth];
    text[std::string_view{name != nullptr ? name : ""}.copy(text.data(), text.size() - 1)] = '\0';
    is_it = is_wanted;
  }
  return static_cast<int>(depth++);
}

int pop() {
  if (depth == 0) return -1;
  --depth;
  if (depth < open_ranges.size() && open_ranges[depth].is_wanted) end(id_of_the_wanted_range);
  return static_cast<int>(depth);
}

// The handle of a registered string or of a domain is the address of its text.
const char* keep(const char* text) {
  static auto* const texts = new std::set<std::string>;  // Outlives the program's own statics.
  static std::mutex mutex;
  const std::scoped_lock lock{mutex};
  const std::string given = text != nullptr ? text : "";
  const Wanted* const range = wanted;
  const bool has_room = texts->size() < most_registered_texts || texts->contains(given) ||
                        (range != nullptr && range->name == given);
  return has_room ? texts->insert(given).first->c_str() : "";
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
  core.set(NVTX_CBID_CORE_RangeEnd, end);
  const Module domains{callbacks, NVTX_CB_MODULE_CORE2};
  domains.set(NVTX_CBID_CORE2_DomainCreateA, keep);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringA,
              [](void*, const char* text) { return keep(text); });
  domains.set(NVTX_CBID_CORE2_DomainRangePushEx,
              [](void*, Attributes given) { return push(message_of(given)); });
  domains.set(NVTX_CBID_CORE2_DomainRangePop, [](void*) { return pop(); });
  domains.set(NVTX_CBID_CORE2_DomainRangeEnd, [](void*, nvtxRangeId_t id) { end(id); });
  domains.set(NVTX_CBID_CORE2_DomainRangeStartEx,
              [](void*, Attributes given) { return start(message_of(given)); });
}

}  // namespace

std::string innermost_range() {
  return depth == 0 ? "" : open_ranges[std::min(depth, open_ranges.size()) - 1].name.data();
}

void listen_to_range(const std::string& name, void (*listener)(bool begins)) {
  wanted = new Wanted{name, listener};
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

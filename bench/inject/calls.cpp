#include "inject/calls.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <stdexcept>

#include "inject/linked_modules.hpp"

// Only its name matters: see entry_points_symbol.
extern "C" [[gnu::visibility("default")]] void launchbench_entry_points() {}

namespace launchbench::inject {
namespace {

std::atomic<Tool*> current_tool{nullptr};

// Unlike a handler given to atexit, this runs after all of the program's static destructors.
[[gnu::destructor]] void before_the_end() {
  if (Tool* const tool = current_tool) tool->on_exit();
}

}  // namespace

CUstream DriverCall::stream(CUstream given) const {
  if (given != nullptr) return given;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's own macros.
  return entry_.is_per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

void DriverCall::replace_argument(std::size_t index, const void* value) {
  arguments_.at(index) = std::bit_cast<Word>(value);
}

EntryPoints* entry_points() {
  static EntryPoints* const table = [] {
    Dl_info own{};
    dladdr(reinterpret_cast<void*>(show_to_the_tool), &own);
    void* const found = dlsym(dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD), entry_points_symbol);
    const bool is_unanswered = found == reinterpret_cast<void*>(launchbench_entry_points);
    return is_unanswered ? nullptr : static_cast<EntryPoints*>(found);
  }();
  return table;
}

void show_calls_to(Tool& tool) {
  current_tool = &tool;
  pthread_atfork(nullptr, nullptr, [] { current_tool = nullptr; });
  EntryPoints* const table = entry_points();
  if (table == nullptr) {
    throw std::runtime_error{
        "its calls cannot be seen, since LD_AUDIT did not reach this process or was ignored"};
  }
  wrap_linked_calls(*table);
  table->handler = show_to_the_tool;
}

void stop_showing_calls() {
  if (EntryPoints* const table = entry_points()) table->handler = nullptr;
}

int show_to_the_tool(const EntryPoint& entry, Arguments& arguments, ThreadSlot& slot) {
  slot.shortcut = nullptr;
  slot.era = entry_points()->era;
  Tool* const tool = current_tool;
  if (tool == nullptr) return entry.call(arguments);
  DriverCall call{entry, arguments, slot};
  try {
    tool->on_call(call);
  } catch (const std::exception& error) {
    stop_showing_calls();
    tool->on_failure(error.what());
  }
  return call.finish();
}

void end_shortcuts() {
  if (EntryPoints* const table = entry_points()) ++table->era;
}

bool has_tool() {
  return current_tool != nullptr;
}

}  // namespace launchbench::inject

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
// What the driver or a profiler calls from within a call is not the program's.
thread_local bool is_in_a_call = false;

int handle(const EntryPoint& entry, Arguments& arguments) {
  Tool* const tool = current_tool;
  if (tool == nullptr || is_in_a_call) return entry.call(arguments);
  is_in_a_call = true;
  DriverCall call{entry, arguments};
  try {
    tool->on_call(call);
  } catch (const std::exception& error) {
    stop_showing_calls();
    tool->on_failure(error.what());
  }
  const int status = call.finish();
  is_in_a_call = false;
  return status;
}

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
    dladdr(reinterpret_cast<void*>(handle), &own);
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
  table->handler = handle;
}

void stop_showing_calls() {
  if (EntryPoints* const table = entry_points()) table->handler = nullptr;
}

bool has_tool() {
  return current_tool != nullptr;
}

}  // namespace launchbench::inject

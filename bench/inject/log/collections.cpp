#include "inject/log/collections.hpp"

#include <dlfcn.h>

#include "inject/calls.hpp"
#include "inject/driver.hpp"

namespace launchbench::inject {
namespace {

constexpr std::int64_t shortest_logged_ns = 200'000;

// Only Python's stable interface is used, which is the same in every version.
template <class Result = void*, class... Arguments>
Result python(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_DEFAULT, name))(arguments...);
}

// As PyMethodDef, for a function that takes a tuple.
struct Method {
  const char* name;
  void* (*function)(void* self, void* arguments);
  int flags{1};
  const char* help{nullptr};
};

EventLog* the_log = nullptr;

// The collector calls it before and after each collection, and never for two at once.
void* note_a_phase(void* /*self*/, void* phase_and_counts) {
  static std::int64_t start_ns = 0;
  static auto* const item_of =
      reinterpret_cast<void* (*)(void*, long)>(dlsym(RTLD_DEFAULT, "PyTuple_GetItem"));
  static auto* const compare = reinterpret_cast<int (*)(void*, const char*)>(
      dlsym(RTLD_DEFAULT, "PyUnicode_CompareWithASCIIString"));
  static auto* const make_value =
      reinterpret_cast<void* (*)(const char*, ...)>(dlsym(RTLD_DEFAULT, "Py_BuildValue"));
  const std::int64_t now_ns = monotonic_ns();
  if (compare(item_of(phase_and_counts, 0), "start") == 0) start_ns = now_ns;
  const bool is_long = start_ns != 0 && now_ns - start_ns >= shortest_logged_ns;
  if (is_long && has_tool() && the_log->keeps_calls)
    the_log->add(timeline::Collection{start_ns, now_ns});
  return make_value("");
}

// gc.callbacks.append(note_a_phase), on the main thread and with the interpreter's lock.
int add_the_callback(void* /*nothing*/) {
  static Method method{"launchbench_advise", note_a_phase};
  void* const module = python("PyImport_ImportModule", "gc");
  void* const list =
      module != nullptr ? python("PyObject_GetAttrString", module, "callbacks") : nullptr;
  void* const callback = python("PyCFunction_NewEx", &method, nullptr, nullptr);
  if (list != nullptr && callback != nullptr) python<int>("PyList_Append", list, callback);
  for (void* const object : {module, list, callback}) python<void>("Py_DecRef", object);
  python<void>("PyErr_Clear");
  return 0;
}

}  // namespace

void log_collections(EventLog& log) {
  if (dlsym(RTLD_DEFAULT, "Py_AddPendingCall") == nullptr) return;
  the_log = &log;
  if (python<int>("Py_IsInitialized") != 0)
    python<int>("Py_AddPendingCall", add_the_callback, nullptr);
}

}  // namespace launchbench::inject

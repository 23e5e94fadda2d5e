// What the loader's part of the injection shares with the library's part.
//
// The loader tells loader/audit.cpp of every lookup of a driver function, and that hands out a
// wrapper. A wrapper only passes its call to `handler`, which the library sets once CUDA starts.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

namespace launchbench::inject {

enum class Role : std::uint8_t {
  none,
  lookup,
  launch,
  launch_graph,
  copy,
  fill,
  wait,
  poll,
  record_event,
  await_event,
  allocate,
  free,
  begin_capture,
  end_capture,
  add_node,
  instantiate,
  change_graph,
  load_module,
  unload_code,
  destroy_stream,
  switch_context,
  end_context,
  make_texture,
  destroy_texture,
  take_cupti,
};

/// By the start of the name, so that a call which is newer than our headers is seen too.
constexpr Role role_of(std::string_view name) {
  struct Beginning {
    std::string_view text;
    Role role;
  };
  constexpr auto beginnings = std::to_array<Beginning>({
      {"cuGetProcAddress", Role::lookup},
      {"cuLaunch", Role::launch},
      {"cuGraphLaunch", Role::launch_graph},
      {"cuMemcpy", Role::copy},
      {"cuMemset", Role::fill},
      {"cuCtxSynchronize", Role::wait},
      {"cuStreamSynchronize", Role::wait},
      {"cuEventSynchronize", Role::wait},
      {"cuStreamQuery", Role::poll},
      {"cuEventQuery", Role::poll},
      {"cuEventRecord", Role::record_event},
      {"cuStreamWaitEvent", Role::await_event},
      // Allocating in stream order costs little, and waits for nothing.
      {"cuMemAllocAsync", Role::none},
      {"cuMemAllocFromPoolAsync", Role::none},
      {"cuMemFreeAsync", Role::none},
      {"cuMemAlloc", Role::allocate},
      {"cuMemHostAlloc", Role::allocate},
      {"cuMemHostRegister", Role::allocate},
      {"cuMemFree", Role::free},
      {"cuMemHostUnregister", Role::free},
      {"cuStreamBeginCapture", Role::begin_capture},
      {"cuStreamEndCapture", Role::end_capture},
      {"cuGraphAddNode", Role::add_node},
      {"cuGraphInstantiate", Role::instantiate},
      {"cuGraphExecGet", Role::none},
      {"cuGraphExec", Role::change_graph},
      {"cuGraphNodeSetEnabled", Role::change_graph},
      {"cuModuleLoad", Role::load_module},
      {"cuModuleUnload", Role::unload_code},
      {"cuLibraryUnload", Role::unload_code},
      {"cuStreamDestroy", Role::destroy_stream},
      {"cuCtxSetCurrent", Role::switch_context},
      {"cuCtxPushCurrent", Role::switch_context},
      {"cuCtxPopCurrent", Role::switch_context},
      {"cuCtxCreate", Role::switch_context},
      {"cuCtxDestroy", Role::end_context},
      {"cuDevicePrimaryCtxRelease", Role::end_context},
      {"cuDevicePrimaryCtxReset", Role::end_context},
      {"cuTexObjectCreate", Role::make_texture},
      {"cuSurfObjectCreate", Role::make_texture},
      {"cuTexObjectDestroy", Role::destroy_texture},
      {"cuSurfObjectDestroy", Role::destroy_texture},
      {"cuptiSubscribe", Role::take_cupti},
      {"cuptiActivityRegister", Role::take_cupti},
      {"cuptiActivityEnable", Role::take_cupti},
  });
  for (const Beginning& each : beginnings) {
    if (name.starts_with(each.text)) return each.role;
  }
  return Role::none;
}

/// How the arguments of the commonest calls lie, so that no name need be compared for each.
enum class Form : std::uint8_t {
  other,
  launch_by_words,
  launch_by_config,
  count_then_stream,  ///< Its third and fourth arguments, which alone decide what it is.
  of_the_context,
};

/// `name` has no suffix.
constexpr Form form_of(std::string_view name) {
  if (name == "cuLaunchKernel") return Form::launch_by_words;
  if (name == "cuLaunchKernelEx") return Form::launch_by_config;
  if (name == "cuMemsetD8Async" || name == "cuMemsetD32Async" || name == "cuMemcpyDtoDAsync")
    return Form::count_then_stream;
  return name.starts_with("cuCtx") ? Form::of_the_context : Form::other;
}

/// Every call with a role takes only pointers and integers, and fewer than this many. So passing
/// these words on passes its arguments on, whatever its signature.
using Word = std::uintptr_t;
using Arguments = std::array<Word, 14>;
using AnyFunction = int (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word,
                            Word, Word);

/// One address of one function. A name has several: one for each version, and for per-thread
/// streams.
struct alignas(64) EntryPoint {
  AnyFunction original;
  Role role;
  Form form;
  bool is_per_thread;  ///< To it, the null stream is the calling thread's own.
  /// The version of CUDA whose signature it has, where it was asked for by version; otherwise 0.
  int version;
  int suffix;  ///< The 2 of _v2, where it was asked for by its symbol; otherwise 0.
  std::size_t name_length;
  std::array<char, 48> name;  ///< Without a suffix such as _v2 or _ptsz.

  [[nodiscard]] int call(const Arguments& a) const {
    return original(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12],
                    a[13]);
  }
};

struct ThreadSlot;
using Handler = int (*)(const EntryPoint&, Arguments&, ThreadSlot&);

/// The loader's part keeps one for each thread, since only its thread-local memory is quick to
/// reach.
struct ThreadSlot {
  /// It takes the thread's calls in place of the handler, for as long as the table has this `era`.
  Handler shortcut;
  void* state;  ///< The shortcut's own.
  std::uint32_t era;
  /// What the driver or a profiler calls from within a call is not the program's.
  bool is_in_a_call;
};

struct alignas(64) EntryPoints {
  std::atomic<Handler> handler;
  std::atomic<std::uint32_t> era;
  /// Gives what to call in place of the function with this symbol, which is at `address`.
  void* (*wrap)(const char* symbol, void* address);
  std::atomic<bool> has_run_out;  ///< Some function got no wrapper.
  std::int64_t process_start_ns;
};

/// The library exports this. When it looks the name up, the loader's part answers with its table.
inline constexpr const char* entry_points_symbol = "launchbench_entry_points";

/// With an audit library, the loader sets thread-local storage up before it has seen the program's
/// libraries. Theirs must then fit into the spare room that this setting of GLIBC_TUNABLES gives.
inline constexpr const char* spare_tls_setting = "glibc.rtld.optional_static_tls=";
inline constexpr std::size_t spare_tls_bytes = 4096;

}  // namespace launchbench::inject

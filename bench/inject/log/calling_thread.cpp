#include "inject/log/calling_thread.hpp"

#include <unistd.h>

#include "inject/driver.hpp"

namespace launchbench::inject {
namespace {

using timeline::mixed;

// NOLINTBEGIN(performance-no-int-to-ptr): the driver's own macros.
bool is_legacy(CUstream stream) {
  return stream == CU_STREAM_LEGACY;
}
bool is_per_thread(CUstream stream) {
  return stream == CU_STREAM_PER_THREAD;
}
CUstream or_legacy(CUstream stream) {
  return stream != nullptr ? stream : CU_STREAM_LEGACY;
}
// NOLINTEND(performance-no-int-to-ptr)

StreamPlace look_up_place(CUcontext context, CUstream stream, std::uint64_t owner, EventLog& log) {
  CUcontext own_context = nullptr;
  LB_DRIVER(cuStreamGetCtx, stream, &own_context);
  unsigned flags = 0;
  LB_DRIVER(cuStreamGetFlags, stream, &flags);
  // A stream is the same whichever context is current.
  const std::uint64_t name =
      mixed(mixed(mixed(flags, word_of(own_context)), word_of(stream)), owner);
  auto id = log.find_stream(name);
  if (!id) {
    const bool is_foreign = own_context != context && own_context != nullptr;
    if (is_foreign) LB_DRIVER(cuCtxSetCurrent, own_context);
    const timeline::Id gpu = log.id_of(current_gpu());
    if (is_foreign) LB_DRIVER(cuCtxSetCurrent, context);
    const bool is_blocking = !is_legacy(stream) && (flags & CU_STREAM_NON_BLOCKING) == 0;
    id = log.add_stream(name, {gpu, is_legacy(stream), is_blocking});
  }
  return {context, *id, context != nullptr && own_context == context};
}

}  // namespace

StreamPlace CallingThread::place_of(CUstream stream, std::uint64_t generation, EventLog& log) {
  stream = or_legacy(stream);
  CUcontext current = nullptr;
  LB_DRIVER(cuCtxGetCurrent, &current);
  const std::uint64_t key = mixed(mixed(generation, word_of(current)), word_of(stream));
  return places.get(key, [&] {
    const auto owner = static_cast<std::uint64_t>(is_per_thread(stream) ? id : 0);
    return look_up_place(current, stream, owner, log);
  });
}

CallingThread& calling_thread() {
  thread_local CallingThread thread;
  if (thread.id == 0) thread.id = gettid();
  return thread;
}

}  // namespace launchbench::inject

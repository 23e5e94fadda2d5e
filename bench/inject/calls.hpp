// The one way in which a tool sees the program's calls to the driver.
#pragma once

#include <cuda.h>

#include <bit>
#include <cerrno>
#include <chrono>
#include <optional>
#include <string>

#include "inject/entry_points.hpp"

namespace launchbench::inject {

/// A call that the program is making.
class DriverCall {
 public:
  DriverCall(const EntryPoint& entry, Arguments& arguments, ThreadSlot& slot)
      : entry_{entry},
        arguments_{arguments},
        slot_{slot},
        errno_place_{errno},
        errno_{errno_place_} {}

  [[nodiscard]] const EntryPoint& entry() const { return entry_; }
  [[nodiscard]] Role role() const { return entry_.role; }
  [[nodiscard]] std::string_view name() const { return {entry_.name.data(), entry_.name_length}; }

  [[nodiscard]] const Arguments& arguments() const { return arguments_; }
  template <class Type>
  [[nodiscard]] Type argument(std::size_t index) const {
    if constexpr (std::is_pointer_v<Type>) {
      return std::bit_cast<Type>(arguments_.at(index));
    } else {
      return static_cast<Type>(arguments_.at(index));
    }
  }
  /// A stream's handle, in which a null is replaced by the default stream that it stands for.
  [[nodiscard]] CUstream stream(CUstream given) const;
  void replace_argument(std::size_t index, const void* value);

  /// Passes it on to the driver, unless that has been done. True if it succeeded.
  bool make() {
    if (!status_) {
      errno_place_ = errno_;
      status_ = entry_.call(arguments_);
      errno_ = errno_place_;
    }
    return status_ == CUDA_SUCCESS;
  }
  /// The tool has done its work in its place.
  void answer(int status) { status_ = status; }
  /// Makes it, and leaves errno as the driver did.
  int finish() {
    make();
    errno_place_ = errno_;
    return status_.value_or(CUDA_ERROR_UNKNOWN);
  }
  [[nodiscard]] std::optional<int> status() const { return status_; }

  /// The thread's next calls go to `shortcut`, until it passes one to show_to_the_tool() or
  /// end_shortcuts() is called. If that was called since this call began, none does.
  void offer_shortcut(Handler shortcut, void* state) {
    slot_.shortcut = shortcut;
    slot_.state = state;
  }

 private:
  const EntryPoint& entry_;
  Arguments& arguments_;
  ThreadSlot& slot_;
  std::optional<int> status_;
  int& errno_place_;
  int errno_;
};

/// A signal's handler may call `exit` on a thread that holds a tool's lock.
inline constexpr std::chrono::seconds longest_wait_at_exit{2};

/// It is never destroyed, since calls may come while the process ends.
class Tool {
 public:
  virtual ~Tool() = default;

  /// On the program's thread. If this does not make the call, it is made afterwards.
  virtual void on_call(DriverCall& call) = 0;
  /// After `on_call` has thrown. The tool gets no more calls, and must tell the user why.
  virtual void on_failure(const std::string& cause) = 0;
  virtual void on_exit() = 0;
};

/// Null if the loader's part is not in this process.
EntryPoints* entry_points();
/// Throws std::runtime_error if calls cannot be seen. A forked child has no tool.
void show_calls_to(Tool& tool);
void stop_showing_calls();
int show_to_the_tool(const EntryPoint& entry, Arguments& arguments, ThreadSlot& slot);
/// Those of all threads.
void end_shortcuts();
/// Whether this is the process that the tool was started in, and not a fork of it.
bool has_tool();

}  // namespace launchbench::inject

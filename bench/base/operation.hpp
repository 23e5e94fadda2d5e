// What a program asks of the driver.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/launch_shape.hpp"

namespace launchbench {

enum class CallKind : std::uint8_t {
  launch,
  graph,  ///< Launches a graph.
  copy,
  fill,
  wait,    ///< The host waits for the GPU.
  record,  ///< Marks a place in a stream with an event.
  order,   ///< Makes a stream wait for an event.
  allocate,
  free,
  build,       ///< Makes a graph ready to launch.
  step_start,  ///< The NVTX range that the user named begins.
  step_end,
};

enum class Direction : std::uint8_t { none, to_device, to_host, on_device };
enum class WaitScope : std::uint8_t { stream, event, device };

inline bool queues_work(CallKind kind) {
  return kind == CallKind::launch || kind == CallKind::graph || kind == CallKind::copy ||
         kind == CallKind::fill;
}

/// Calls that differ only in their stream, their addresses and their time share one of these.
struct Operation {
  CallKind kind{CallKind::launch};
  std::string api{};
  /// The index of the first operation that differs from this one only in its size.
  std::uint32_t family{0};
  /// The file name of the shared library that first made the call; empty for the program itself.
  std::string caller{};

  std::string kernel{};  ///< The symbol.
  LaunchShape shape{};
  int registers{0};
  int resident_blocks{0};  ///< On a multiprocessor; 0 when unknown.

  Direction direction{Direction::none};
  std::uint64_t bytes{0};
  bool is_pageable{false};     ///< Of a graph: it copies into such memory.
  bool is_synchronous{false};  ///< A copy whose call has no Async in its name.

  WaitScope scope{WaitScope::stream};

  /// Of a graph: the index of the operation of each kernel, copy and fill in it.
  std::vector<std::uint32_t> nodes{};
  /// Those in the bodies of its conditional nodes, which run any number of times.
  std::vector<std::uint32_t> conditional_nodes{};

  /// It has its stream call a function on the host.
  [[nodiscard]] bool calls_back() const { return api.starts_with("cuLaunchHostFunc"); }
  /// A kernel of NCCL, which moves data between GPUs and waits for the other ranks.
  [[nodiscard]] bool communicates() const { return kernel.find("nccl") != std::string::npos; }
  /// A copy between the host and a device.
  [[nodiscard]] bool is_transfer() const {
    return direction == Direction::to_device || direction == Direction::to_host;
  }
};

/// A copy of up to this size is dominated by its call, and pageable memory costs it little.
inline constexpr std::uint64_t small_copy_bytes = 65'536;

/// Whether the call returns only when earlier work is done.
inline bool blocks_the_host(const Operation& operation) {
  if (operation.kind == CallKind::wait || operation.kind == CallKind::free) return true;
  if (operation.kind == CallKind::graph) return operation.is_pageable;
  if (!operation.is_transfer()) return false;
  if (!operation.is_pageable) return operation.is_synchronous;
  // A small pageable copy to the device is staged, and the call returns.
  return operation.direction == Direction::to_host || operation.bytes > small_copy_bytes;
}

}  // namespace launchbench

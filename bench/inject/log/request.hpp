// What a call asks for, read from its arguments.
#pragma once

#include "base/operation.hpp"
#include "inject/launch_call.hpp"
#include "inject/log/event_log.hpp"

namespace launchbench::inject {

struct Request {
  CallKind kind{CallKind::launch};
  CUstream stream{nullptr};  ///< Null for a call whose arguments are not known to us.
  CUevent event{nullptr};
  const LaunchCall* launch{nullptr};
  CUgraphExec graph{nullptr};
  WaitScope scope{WaitScope::stream};

  Direction direction{Direction::none};
  bool is_pageable{false};
  bool is_synchronous{false};
  std::uint64_t bytes{0};
  std::uint64_t target{0};
  std::uint64_t source{0};
};

/// Nothing for a call that the log leaves out. A poll is given as the wait that it can stand for.
/// The request points to `launch`, which is what launch_of gives for the call.
std::optional<Request> request_of(const DriverCall& call, const std::optional<LaunchCall>& launch);
CallKey key_of(const DriverCall& call, const Request& request);
/// Without what only the driver can tell of a kernel.
Operation operation_of(const DriverCall& call, const Request& request);
/// Of a copy that is a node of a graph.
Operation operation_of(const CUDA_MEMCPY3D& copy);

struct Allocation {
  std::uint64_t start{0};
  std::uint64_t bytes{0};
};
/// The one that holds this address. Its start is 0 if the driver knows of none.
Allocation allocation_at(std::uint64_t address);

}  // namespace launchbench::inject

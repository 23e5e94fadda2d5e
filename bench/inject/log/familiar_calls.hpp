// Nearly every call is one that its thread has made before. Working out anew what it is takes a
// tenth of a launch's time, most of it in fetching code that the launch has evicted. So a thread
// remembers such calls by their arguments.
#pragma once

#include <algorithm>
#include <span>

#include "inject/calls.hpp"
#include "inject/log/event_log.hpp"
#include "timeline/call_context.hpp"

namespace launchbench::inject {

/// All that the log needs of a call, but for its times.
struct FamiliarCall {
  std::uint64_t fingerprint{0};
  CallKey key{};
  timeline::Id operation{0};
  timeline::Id stream{0};
  std::uint32_t event{0};
  CallKind kind{CallKind::launch};
  std::uint16_t usual_ns{1000};

  /// One slow call moves it little.
  void note_length(std::int64_t ns) {
    const std::int64_t before_ns = usual_ns;
    const std::int64_t sum_ns = 3 * before_ns + std::min(ns, 4 * before_ns);
    usual_ns = static_cast<std::uint16_t>(std::clamp<std::int64_t>(sum_ns / 4, 50, UINT16_MAX));
  }
};

/// A hash of the arguments that decide those members, within one context. It is 0 for a call whose
/// meaning depends on more, as a copy's does on its memory.
inline std::uint64_t fingerprint_of(const DriverCall& call) {
  using timeline::mixed;
  const auto word = [&](std::size_t index) { return call.argument<std::uint64_t>(index); };
  const auto extent = [&](std::size_t index) { return call.argument<unsigned>(index); };
  const auto pair = [](std::uint64_t high, unsigned low) { return high << 32U | low; };
  const auto hash = [&](auto... values) {
    std::uint64_t all = mixed(0, std::bit_cast<std::uint64_t>(&call.entry()));
    ((all = mixed(all, values)), ...);
    return all;
  };
  if (call.name() == "cuLaunchKernel") {
    return hash(word(0), pair(extent(1), extent(2)), pair(extent(3), extent(4)),
                pair(extent(5), extent(6)), extent(7), word(8));
  }
  if (call.name() == "cuLaunchKernelEx" && word(0) != 0) {
    const auto& given = *call.argument<const CUlaunchConfig*>(0);
    std::uint64_t all =
        hash(word(1), pair(given.gridDimX, given.gridDimY), pair(given.gridDimZ, given.blockDimX),
             pair(given.blockDimY, given.blockDimZ), given.sharedMemBytes,
             std::bit_cast<std::uint64_t>(given.hStream));
    for (const auto& each : std::span{given.attrs, given.attrs != nullptr ? given.numAttrs : 0}) {
      const auto& cluster = each.value.clusterDim;
      if (each.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
        all = mixed(mixed(all, pair(cluster.x, cluster.y)), cluster.z);
    }
    return all;
  }
  if (call.role() == Role::record_event || call.role() == Role::await_event)
    return hash(word(0), word(1));
  if (call.role() == Role::wait) return hash(call.name().starts_with("cuCtx") ? 0 : word(0));
  return 0;
}

}  // namespace launchbench::inject

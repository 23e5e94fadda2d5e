// What watching a program leaves behind. Times are in nanoseconds.
//
// This folder is also built into the injected library, so it uses no other folder and no library
// that has to be linked.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace launchbench::record {

inline constexpr int format_version = 1;
inline constexpr std::size_t most_calls_in_a_step = 20'000;

enum class CallKind : std::uint8_t {
  other,
  launch,
  graph,
  copy,
  fill,
  wait,
  allocate,
  free,
  range
};

// The JSON library's own macro keeps its names in a static, which is gone when we save at exit.
inline constexpr std::array<std::string_view, 9> call_kind_names{
    "other", "launch", "graph", "copy", "fill", "wait", "allocate", "free", "range"};

inline void to_json(nlohmann::json& json, CallKind kind) {
  json = call_kind_names.at(static_cast<std::size_t>(kind));
}

inline void from_json(const nlohmann::json& json, CallKind& kind) {
  const auto* const name = std::ranges::find(call_kind_names, json.get<std::string>());
  if (name == call_kind_names.end()) throw std::invalid_argument{"a call is of an unknown kind"};
  kind = static_cast<CallKind>(name - call_kind_names.begin());
}

inline bool queues_work(CallKind kind) {
  return kind == CallKind::launch || kind == CallKind::graph || kind == CallKind::copy ||
         kind == CallKind::fill;
}

/// A kernel, copy or fill, as the GPU ran it.
struct Operation {
  std::string kernel{};     ///< Its symbol; empty for a copy or a fill.
  std::string direction{};  ///< Of a copy: to_device, to_host or on_device.
  bool is_pageable{false};
  double bytes{0};
  std::uint32_t stream{0};
  std::array<int, 3> grid{};
  std::array<int, 3> block{};
  int registers{0};
  double ns{0};               ///< The median over the traced steps.
  double traced_start_ns{0};  ///< In one of them, from its start.
  double traced_end_ns{0};
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Operation, kernel, direction, is_pageable, bytes, stream, grid,
                                   block, registers, ns, traced_start_ns, traced_end_ns)

/// A return address.
struct Frame {
  std::string module{};
  std::uint64_t offset{0};
  std::string symbol{};  ///< Empty unless the module exports it.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Frame, module, offset, symbol)

/// One call to the driver in a step. What follows `ns` is known only once the step was traced.
struct Call {
  CallKind kind{CallKind::other};
  std::string api{};
  double gap_ns{0};  ///< The host's own time before it. This and `ns` are medians, without tracing.
  double ns{0};
  std::vector<Operation> operations{};
  bool parameters_vary{false};
  bool uses_legacy_stream{false};
  int resident_blocks{0};  ///< On a multiprocessor; 0 when unknown.
  std::string range{};     ///< The innermost NVTX range.
  std::vector<Frame> frames{};
  std::string site{};  ///< The first of the frames that is the program's own, in words.
  double traced_start_ns{0};
  double traced_end_ns{0};
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Call, kind, api, gap_ns, ns, operations, parameters_vary,
                                   uses_legacy_stream, resident_blocks, range, frames, site,
                                   traced_start_ns, traced_end_ns)

struct Loop {
  std::vector<Call> calls{};
  std::vector<double> step_ns{};  ///< Timed by watching one kind of call alone.
  double cpu_share{0};            ///< Of one core, by the whole process, in the same window.
  double repeats{0};
  double startup_ns{0};  ///< From the start of watching to the first use of one of its kernels.
  double warmup_ns{0};   ///< From there until it repeated exactly.
  bool is_traced{false};
  bool follows_tracing{false};  ///< Another loop had been traced before this one was timed.
  bool shares_the_gpu{false};   ///< It is one thread's loop, and other threads queue work too.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Loop, calls, step_ns, cpu_share, repeats, startup_ns, warmup_ns,
                                   is_traced, follows_tracing, shares_the_gpu)

struct Total {
  double count{0};
  double ns{0};
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Total, count, ns)

struct Gpu {
  std::string name{};
  std::string uuid{};
  int sm_count{0};
  int max_threads_per_sm{0};
  bool blocks_in_waits{false};  ///< The context sleeps in a wait, rather than spinning.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Gpu, name, uuid, sm_count, max_threads_per_sm, blocks_in_waits)

/// Of one process.
struct Recording {
  int format_version{record::format_version};
  std::string program{};
  std::string problem{};  ///< Why watching stopped early, or never began.
  bool is_finished{false};
  double watched_ns{0};
  Gpu gpu{};
  std::vector<Loop> loops{};
  std::map<std::string, Total> totals{};  ///< By the call's name, while all calls were watched.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Recording, format_version, program, problem, is_finished,
                                   watched_ns, gpu, loops, totals)

/// The injected library gets this as JSON, in the variable below.
struct Orders {
  std::string folder{};
  std::string range{};
  std::int64_t from_ns{0};           ///< On CLOCK_MONOTONIC.
  std::int64_t until_ns{0};          ///< 0 for no end.
  std::string wait_mode{};           ///< To force: spin, yield or block.
  std::vector<std::string> cupti{};  ///< Paths to try, ending with the bare name.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Orders, folder, range, from_ns, until_ns, wait_mode, cupti)
inline constexpr const char* orders_variable = "LAUNCHBENCH_WATCH";

}  // namespace launchbench::record

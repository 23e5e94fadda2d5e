// The JSON form of the types that cross a process boundary or reach the journal.
#pragma once

#include <nlohmann/json.hpp>

#include "base/launch_shape.hpp"
#include "core/case.hpp"
#include "core/device.hpp"
#include "core/record.hpp"
#include "core/tolerance.hpp"
#include "core/trace_event.hpp"
#include "os/files.hpp"

namespace launchbench {

using Json = nlohmann::json;

/// A file of ours that may have been damaged. Throws UsageError, which names it.
Json read_json(const fs::path& path);
/// One line of strict JSON. Bytes that are not UTF-8 become U+FFFD.
std::string dump(const Json& value);
/// A number where the text is one.
Json axis_value(const std::string& text);

void to_json(Json& json, const Record& record);
void from_json(const Json& json, Record& record);

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LaunchShape, grid, block, cluster, shared_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tolerance, relative, absolute)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Point, values, timer)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Case, name, family, point, stage, body, payload, group)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Settings, device, budget_s, launches, seed, quick,
                                                trace, adapts_budget, adds_repetitions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TraceEvent, name, category, track, start_ns, end_ns, correlation)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Device, index, name, uuid, capability, sm_count,
                                                sm_clock_mhz, memory_bytes, l2_bytes, peak_gb_s,
                                                max_threads_per_block, max_threads_per_sm,
                                                max_shared_bytes_per_block, driver, driver_cuda,
                                                problem, tick_ns, sees_sharing)

}  // namespace launchbench

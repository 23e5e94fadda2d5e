// An analysis in words, as JSON and as a timeline.
#pragma once

#include "advise/analysis.hpp"
#include "core/json.hpp"
#include "output/table.hpp"

namespace launchbench::advise {

void print(const Analysis& analysis, Console& console);
Json as_json(const Analysis& analysis);
/// One step as it was traced, which is slower than the step itself.
std::vector<TraceEvent> timeline_of(const record::Loop& loop);

}  // namespace launchbench::advise

#include "timeline/traces/events.hpp"

#include <fmt/format.h>

#include "core/json.hpp"

namespace launchbench::timeline {
namespace {

// A trace of 1 GB has about 3 million.
constexpr std::size_t most_events = 50'000'000;
constexpr std::size_t most_bytes_of_labels = std::size_t{1} << 30U;

}  // namespace

Id Labels::of(std::string_view text) {
  if (const auto known = ids_.find(text); known != ids_.end()) return known->second;
  bytes_ += text.size();
  if (bytes_ > most_bytes_of_labels)
    throw UsageError{"its distinct names are over the limit of 1 GiB; trace fewer steps"};
  const auto id = static_cast<Id>(texts_.size());
  ids_.emplace(texts_.emplace_back(text), id);
  return id;
}

std::vector<std::string> Labels::texts() const {
  std::vector<std::string> valid;
  valid.reserve(texts_.size());
  for (const std::string& text : texts_) valid.push_back(Json::parse(dump(text)));
  return valid;
}

bool TraceEvents::admits(Time start_ns, Time end_ns) {
  if (calls.size() + work.size() + activities.size() >= most_events)
    throw UsageError{fmt::format("it is over the limit of {} million events; trace fewer steps",
                                 most_events / 1'000'000)};
  // CUPTI gives an unfinished record the time 0.
  const bool is_possible = start_ns <= end_ns && end_ns != 0;
  unusable_events += is_possible ? 0 : 1;
  return is_possible;
}

void TraceEvents::add(const TracedCall& call) {
  if (admits(call.start_ns, call.end_ns)) calls.push_back(call);
}

void TraceEvents::add(TracedWork one, const WorkKind& kind) {
  if (!admits(one.start_ns, one.end_ns)) return;
  one.kind = work_kinds.try_emplace(kind, static_cast<Id>(work_kinds.size())).first->second;
  work.push_back(one);
}

void TraceEvents::add(const Activity& activity) {
  if (admits(activity.start_ns, activity.end_ns)) activities.push_back(activity);
}

Note cut_off_note() {
  return {"cut_off",
          "The file is cut off or damaged, so this is only what it holds before that. Calls, "
          "kernels and steps are stored apart, and each may lack its end."};
}

}  // namespace launchbench::timeline

#include "trace/chrome_trace.hpp"

#include <algorithm>

#include "core/json.hpp"

namespace launchbench {
namespace {

Json naming(const char* kind, std::size_t track, const std::string& name) {
  return {{"ph", "M"}, {"name", kind}, {"pid", 1}, {"tid", track}, {"args", {{"name", name}}}};
}

}  // namespace

ChromeTrace::ChromeTrace(std::ostream& out) : out_{out} {
  out_ << R"({"displayTimeUnit": "ns", "traceEvents": [)" << '\n'
       << dump(naming("process_name", 0, "launchbench"));
}

std::size_t ChromeTrace::track_number(const std::string& track) {
  const auto [entry, is_new] = tracks_.try_emplace(track, tracks_.size() + 1);
  if (is_new) out_ << ",\n" << dump(naming("thread_name", entry->second, track));
  return entry->second;
}

void ChromeTrace::add(const std::vector<TraceEvent>& events) {
  if (events.empty()) return;
  // Microseconds since 1970 would lose their nanoseconds in a double.
  if (origin_ns_ == 0) origin_ns_ = std::ranges::min(events, {}, &TraceEvent::start_ns).start_ns;
  for (const TraceEvent& event : events) {
    Json json{{"ph", "X"},
              {"name", event.name},
              {"cat", event.category},
              {"pid", 1},
              {"tid", track_number(event.track)},
              {"ts", static_cast<double>(event.start_ns - origin_ns_) / 1000},
              {"dur", static_cast<double>(event.end_ns - event.start_ns) / 1000}};
    if (event.correlation != 0) json["args"] = {{"correlation", event.correlation}};
    if (!event.site.empty()) json["args"]["site"] = event.site;
    out_ << ",\n" << dump(json);
  }
}

void ChromeTrace::close() {
  out_ << "\n]}\n";
}

}  // namespace launchbench

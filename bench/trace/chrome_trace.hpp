#pragma once

#include <map>
#include <ostream>
#include <string>
#include <vector>

#include "core/trace_event.hpp"

namespace launchbench {

/// Streams events in the Chrome trace format, which Perfetto opens.
class ChromeTrace {
 public:
  explicit ChromeTrace(std::ostream& out);

  void add(const std::vector<TraceEvent>& events);
  void close();

 private:
  std::size_t track_number(const std::string& track);

  std::ostream& out_;
  std::map<std::string, std::size_t> tracks_;
  std::int64_t origin_ns_{0};
};

}  // namespace launchbench

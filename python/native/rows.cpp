#include "python/native/rows.hpp"

#include <algorithm>
#include <stdexcept>

#include "output/results.hpp"

namespace launchbench::python {

Summary row_of(const std::vector<Round>& rounds, double bytes, double flops) {
  if (rounds.empty()) throw std::invalid_argument{"a measurement needs a round"};
  std::vector<Record> records;
  for (const Round& round : rounds) {
    if (round.record.samples_ns.empty()) throw std::invalid_argument{"a round needs a sample"};
    // The host's time for a call says nothing of how fast the GPU worked.
    records.emplace_back(round.record).bytes = round.record.timer == Timer::enqueue ? 0 : bytes;
  }
  Summary row = summarise({}, records);
  if (flops > 0 && row.median_ns > 0 && row.point.timer != Timer::enqueue)
    row.metrics["gflop_s"] = flops / row.median_ns;
  return row;
}

Summary unmeasured_row(Outcome outcome, Timer timer, const std::string& note) {
  if (outcome == Outcome::measured) throw std::invalid_argument{"a measured row needs a round"};
  return summarise({}, {unmeasured(outcome, timer, note)});
}

Summary as_case(Summary row, const std::string& name, const Axes& axes) {
  row.family = "python/" + name;
  row.point.values = axes;
  row.name = case_name(row.family, row.point);
  return row;
}

Summary as_saved(Summary row, const std::string& name, const Axes& axes) {
  // A comparison would take rounds for processes, and trust their spread too far.
  row.repetitions = {{row.median_ns, row.median_ns, row.samples}};
  row.metrics["repetitions"] = 1;
  row.metrics.erase("process_sd_ns");
  row.note += std::string{row.note.empty() ? "" : "; "} + "the interval is within one process";
  return as_case(std::move(row), name, axes);
}

void save(const std::vector<Summary>& rows, const std::optional<Device>& device,
          const fs::path& folder, const std::string& command, bool complete) {
  require_no_results(folder);
  fs::create_directories(folder);
  std::size_t repetitions = 1;
  for (const Summary& row : rows) repetitions = std::max(repetitions, row.repetitions.size());
  const JournalHeader now = describe_run(command, {}, {});
  launchbench::save({.results = {.command = command,
                                 .date = now.date,
                                 .host = now.host,
                                 .repetitions = static_cast<int>(repetitions),
                                 .complete = complete,
                                 .device = device,
                                 .rows = rows},
                     .folder = folder});
}

}  // namespace launchbench::python

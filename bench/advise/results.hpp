// The advice for all processes of one run: what is printed, and the files.
#pragma once

#include "advise/job_summary.hpp"
#include "core/json.hpp"
#include "timeline/reading.hpp"

namespace launchbench::advise {

inline constexpr const char* advice_file = "advice.json";

/// Where a run after the first has its files, counted from 1.
inline fs::path repetition_in(const fs::path& folder, int number) {
  return folder / ("repetition-" + std::to_string(number));
}

class Results {
 public:
  /// `command` starts the program, as a user would type it.
  explicit Results(std::string command = "PROGRAM ARGUMENTS") : command_{std::move(command)} {}

  /// Keeps nothing of the timeline, so the traces of many ranks can be read one at a time.
  /// `recording` is a name such as "timeline-7.jsonl".
  void add(const timeline::Timeline& timeline, const Costs& costs, const std::string& recording);
  /// Leaves out helpers, such as a compiler's workers, that start CUDA and never use it.
  void add_run(const std::vector<timeline::StoredTimeline>& timelines, const CostsByGpu& costs);

  [[nodiscard]] bool empty() const { return reports_.empty(); }
  /// Of the slowest process.
  [[nodiscard]] double step_ns() const;

  [[nodiscard]] const Json& processes() const { return processes_; }
  void print(Console& console) const;
  /// `exit_status` is the program's, where that is known.
  void write(const fs::path& folder, std::optional<int> exit_status) const;

 private:
  struct Report {
    RankFigures figures{};
    bool is_from_a_trace{false};
    std::string text{};
  };

  /// Nothing unless the processes are the ranks of one job.
  [[nodiscard]] std::optional<JobSummary> summary() const;

  std::string command_;
  std::vector<Report> reports_;
  Json processes_ = Json::array();
  std::map<std::string, std::vector<TraceEvent>> typical_steps_;  // By the name of their file.
};

}  // namespace launchbench::advise

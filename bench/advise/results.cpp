#include "advise/results.hpp"

#include <sstream>

#include "advise/advice_file.hpp"
#include "advise/analysis.hpp"
#include "advise/capture_commands.hpp"
#include "advise/report.hpp"
#include "trace/chrome_trace.hpp"

namespace launchbench::advise {
namespace {

constexpr std::size_t most_step_files = 128;

// "step-7.json" for "timeline-7.jsonl".
std::string step_file_for(const std::string& recording) {
  return "step" + fs::path{recording.substr(recording.find('-'))}.stem().string() + ".json";
}

Json as_json(const JobSummary& summary) {
  Json groups = Json::array();
  for (const RankGroup& group : summary.groups()) {
    groups.push_back({{"name", summary.name_of(group)},
                      {"processes", group.members},
                      {"typical", group.typical}});
  }
  return {{"summary", summary.sentences()}, {"groups", groups}, {"shown", summary.shown_in_full()}};
}

}  // namespace

void Results::add(const timeline::Timeline& timeline, const Costs& costs,
                  const std::string& recording) {
  Findings findings = analyse(timeline, costs);
  std::ostringstream text;
  Console console{text, false};
  advise::print(findings, console);
  print_capture_commands(findings, command_, console);
  reports_.push_back({rank_figures_of(findings), timeline.profiler.has_value(), text.str()});
  processes_.push_back(as_json(findings));
  processes_.back()["recording"] = recording;
  if (!findings.typical_step.empty() && typical_steps_.size() < most_step_files)
    typical_steps_[step_file_for(recording)] = std::move(findings.typical_step);
}

void Results::add_run(const std::vector<timeline::StoredTimeline>& timelines,
                      const CostsByGpu& costs) {
  const auto has_nothing_to_say = [](const timeline::StoredTimeline& each) {
    return each.timeline.operations.empty() && each.timeline.notes.empty();
  };
  const bool has_only_such = std::ranges::all_of(timelines, has_nothing_to_say);
  for (const timeline::StoredTimeline& stored : timelines) {
    if (has_nothing_to_say(stored) && !has_only_such) continue;
    const auto own = costs.find(gpu_whose_costs_count(stored.timeline));
    add(stored.timeline, own == costs.end() ? Costs::published() : Costs{own->second},
        stored.file_name);
  }
}

double Results::step_ns() const {
  double slowest_ns = 0;
  for (const Report& report : reports_) slowest_ns = std::max(slowest_ns, report.figures.step_ns);
  return slowest_ns;
}

std::optional<JobSummary> Results::summary() const {
  // A batch script gives the rank 0 to each program that it starts.
  std::set<int> numbers;
  std::vector<RankFigures> ranks;
  for (const Report& report : reports_) {
    if (const auto rank = report.figures.process.rank) numbers.insert(*rank);
    ranks.push_back(report.figures);
  }
  const bool is_a_job = numbers.size() > 1 || (ranks.size() > 1 && reports_[0].is_from_a_trace);
  return is_a_job ? std::optional{JobSummary{std::move(ranks)}} : std::nullopt;
}

void Results::print(Console& console) const {
  const auto print_report = [&](const Report& report) {
    console.line();
    std::istringstream text{report.text};
    for (std::string line; std::getline(text, line);) console.line(line);
  };
  const std::optional<JobSummary> job = summary();
  if (!job) {
    std::ranges::for_each(reports_, print_report);
    return;
  }
  console.line();
  job->print(console);
  for (const std::size_t rank : job->shown_in_full()) print_report(reports_[rank]);
}

void Results::write(const fs::path& folder, std::optional<int> exit_status) const {
  Json json{{"format_version", advice_version}, {"processes", processes_}};
  if (exit_status) json["exit_status"] = *exit_status;
  if (const auto job = summary()) json["job"] = as_json(*job);
  write_file(folder / advice_file, dump(json));
  for (const auto& step : typical_steps_) {
    write_file(folder / step.first, [&](std::ostream& file) {
      ChromeTrace trace{file};
      trace.add(step.second);
      trace.close();
    });
  }
}

}  // namespace launchbench::advise

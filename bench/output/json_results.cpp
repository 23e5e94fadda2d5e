#include <fstream>

#include "core/build_info.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "core/toolkit.hpp"
#include "core/values.hpp"
#include "google/runner.hpp"
#include "os/files.hpp"
#include "output/csv.hpp"
#include "output/results.hpp"

namespace launchbench {
namespace {

std::string cpu_model() {
  std::ifstream cpuinfo{"/proc/cpuinfo"};
  for (std::string line; std::getline(cpuinfo, line);) {
    if (line.starts_with("model name")) return std::string{trim(line.substr(line.find(':') + 1))};
  }
  return "unknown";
}

Json context_of(const Results& results) {
  const BuildInfo& build = build_info();
  const CpuFacts cpu = cpu_facts();
  return {{"json_schema_version", 1},
          {"format_version", results_format_version},
          {"date", results.date},
          {"host_name", results.host},
          {"executable", own_executable().filename().string()},
          {"num_cpus", cpu.cores},
          {"mhz_per_cpu", cpu.mhz},
          {"caches", Json::array()},
          {"library_build_type", build.debug ? "debug" : "release"},
          {"command", results.command},
          {"version", build.version},
          {"commit", build.commit},
          {"build_type", build.type},
          {"architectures", build.architectures},
          {"toolkit", build.toolkit_version},
          {"cpu", cpu_model()},
          {"gpu", results.device ? Json(*results.device) : Json()},
          {"driver", results.device ? Json(results.device->driver) : Json()},
          {"module_loading", environment("CUDA_MODULE_LOADING") == "EAGER" ? "eager" : "lazy"},
          {"environment", timing_variables()},
          {"repetitions", results.repetitions},
          {"seed", results.settings.seed},
          {"budget_s", results.settings.budget_s},
          {"complete", results.complete}};
}

Json advice_for(const Results& results) {
  Json by_warning = Json::object();
  for (const Summary& row : results.rows) {
    for (const Warning warning : row.warnings) {
      by_warning[std::string{to_string(warning)}] = advice(warning);
    }
  }
  return by_warning;
}

Json summary_of(const Summary& row) {
  // A list, because the order of the axes matters to a chart.
  Json axes = Json::array();
  for (const auto& [name, value] : row.point.values) {
    axes.push_back({{"name", name}, {"value", axis_value(value)}});
  }
  Json json{{"name", row.name},
            {"family", row.family},
            {"axes", std::move(axes)},
            {"timer", to_string(row.point.timer)},
            {"outcome", to_string(row.outcome)},
            {"note", row.full_note()}};
  for (const auto& [name, text] : row.labels) json[name] = text;
  if (!row.measured()) return json;
  json["median_ns"] = rounded(row.median_ns);
  json["ci_low_ns"] = row.interval ? Json(rounded(row.interval->low)) : Json();
  json["ci_high_ns"] = row.interval ? Json(rounded(row.interval->high)) : Json();
  json["min_ns"] = rounded(row.min_ns);
  json["p99_ns"] = rounded(row.p99_ns);
  json["samples"] = row.samples;
  json["verified"] = row.verified;
  json["stop_reason"] = to_string(row.stop_reason);
  json["warnings"] = Json::array();
  for (const Warning warning : row.warnings) json["warnings"].push_back(to_string(warning));
  json["never"] = row.never;
  for (const auto& [name, value] : row.metrics) json["metrics"][name] = rounded(value);
  return json;
}

Json repetition_of(const Summary& row, std::size_t family, std::size_t instance,
                   std::size_t index) {
  const Repetition& repetition = row.repetitions[index];
  return {{"name", row.name},
          {"run_name", row.name},
          {"run_type", "iteration"},
          {"family_index", family},
          {"per_family_instance_index", instance},
          {"repetitions", row.repetitions.size()},
          {"repetition_index", index},
          {"threads", 1},
          {"iterations", repetition.samples},
          {"real_time", rounded(repetition.median_ns)},
          {"cpu_time", rounded(repetition.cpu_ns)},
          {"time_unit", "ns"}};
}

// Writes one element a line, so that memory stays flat and files compare line by line.
class ArrayWriter {
 public:
  ArrayWriter(std::ostream& out, std::string_view key) : out_{out} {
    out_ << ",\n\"" << key << "\": [";
  }
  void add(const Json& element) { out_ << std::exchange(separator_, ",\n") << dump(element); }
  void close() { out_ << "\n]"; }

 private:
  std::ostream& out_;
  const char* separator_{"\n"};
};

}  // namespace

void write_json(const Results& results, std::ostream& out) {
  out << "{\n\"context\": " << dump(context_of(results));
  out << ",\n\"questions\": " << dump(results.questions);
  out << ",\n\"advice\": " << dump(advice_for(results));
  if (!results.tuning_json.empty()) out << ",\n\"tuning\": " << results.tuning_json;

  ArrayWriter benchmarks{out, "benchmarks"};
  std::map<std::string, std::pair<std::size_t, std::size_t>> positions;
  for (const Summary& row : results.rows) {
    auto& [family, instances] =
        positions.try_emplace(row.family, positions.size(), 0).first->second;
    for (std::size_t index = 0; index < row.repetitions.size(); ++index) {
      benchmarks.add(repetition_of(row, family, instances, index));
    }
    ++instances;
  }
  benchmarks.close();

  for (const bool measured : {true, false}) {
    ArrayWriter rows{out, measured ? "summaries" : "unmeasured"};
    for (const Summary& row : results.rows) {
      if (row.measured() == measured) rows.add(summary_of(row));
    }
    rows.close();
  }
  out << "\n}\n";
}

}  // namespace launchbench

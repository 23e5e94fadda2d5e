#include "tune/verdict/verdict_files.hpp"
#include "inject/swap/format.hpp"

#include <algorithm>

#include "core/json.hpp"
#include "output/csv.hpp"
#include "tune/job/encoding.hpp"
#include "tune/verdict/chosen_rows.hpp"
#include "tune/verdict/report.hpp"
#include "tune/verdict/sentences.hpp"
#include "tune/verdict/size_lookup.hpp"

namespace launchbench::tune {
namespace {

constexpr int best_format_version = 1;

Json object_of(const AxisPoint& values) {
  Json object = Json::object();
  for (const auto& [name, value] : values) object[name] = axis_value(value);
  return object;
}

Json usage_json(const std::optional<Usage>& usage) {
  return usage ? Json{{"roof", usage->roof},
                      {"rate", rounded(usage->rate)},
                      {"most", rounded(usage->most)}}
               : Json();
}

Json names_of(const Standings& standings, const std::vector<std::size_t>& indices) {
  Json names = Json::array();
  for (const std::size_t i : indices) names.push_back(standings.rows[i].name);
  return names;
}

// By variant, the axes on which its configurations were chosen.
Json tunables_json(const SearchSpace& space) {
  Json by_variant = Json::object();
  for (const auto& variant : space.variants) {
    Json& names = by_variant[variant->name()] = Json::array();
    for (const AxisValues& axis : variant->sweep.dimensions()) {
      if (axis.values.size() > 1 && !space.is_problem_axis(axis.name)) names.push_back(axis.name);
    }
  }
  return by_variant;
}

Json problem_json(const Standings& standings, std::size_t problem) {
  const ProblemVerdict& verdict = standings.verdicts[problem];
  const Ranking settled = standings.is_final ? verdict.ranking : Ranking{};
  Json json{{"problem", object_of(standings.space.problems[problem].values)},
            {"ranking", names_of(standings, verdict.ranking.order)},
            {"tied", names_of(standings, settled.tied)},
            {"undecided", names_of(standings, settled.undecided)}};
  for (const Sentence& sentence : sentences_for(standings, verdict)) {
    const bool is_doubt = sentence.style == Style::warning || sentence.style == Style::bad;
    json["verdict"].push_back({{"text", sentence.text}, {"is_doubt", is_doubt}});
  }
  if (verdict.roofs) json["roofs"] = *verdict.roofs;
  if (const auto& placement = verdict.placement) {
    json["limit"] = to_string(placement->limit);
    json["memory"] = usage_json(placement->memory);
    json["arithmetic"] = usage_json(placement->arithmetic);
  }
  for (const auto& [row, record] : verdict.counters)
    json["counters"][standings.rows[row].name] = record.metrics;
  if (!verdict.counters.empty())
    json["ncu_command"] = ncu_command(standings, row_to_profile(standings, verdict));
  return json;
}

Json row_json(const Standings& standings, std::size_t index) {
  const Summary& row = standings.rows[index];
  const TimedCandidate& candidate = standings.candidates[index];
  const Launch& launch = candidate.request.launch;
  Json json{{"name", row.name},
            {"file", candidate.variant->options.file},
            {launch.is_entry ? "entry" : "kernel", candidate.binary->kernel.name},
            {"axes", object_of(tunables_of(standings, candidate))},
            {"defines", object_of(candidate.configuration.key.defines)},
            {"flags", candidate.configuration.key.flags},
            {"median_ns", rounded(row.median_ns)},
            {"ci_low_ns", row.interval ? Json(rounded(row.interval->low)) : Json()},
            {"ci_high_ns", row.interval ? Json(rounded(row.interval->high)) : Json()},
            {"verified", row.verified},
            {"check", row.labels.at("check")}};
  if (standings.space.has_named_variants()) json["variant"] = candidate.variant->name();
  if (const auto sustained_ns = sustained_ns_of(row)) json["sustained_ns"] = rounded(*sustained_ns);
  if (launch.is_entry) return json;
  json.update({{"block", launch.shape.block},
               {"grid", launch.shape.grid},
               {"shared_bytes", launch.shape.shared_bytes},
               {"cooperative", launch.cooperative}});
  if (launch.shape.cluster != Shape{}) json["cluster"] = launch.shape.cluster;
  return json;
}

Json winners_json(const Standings& standings, std::size_t problem) {
  const ProblemVerdict& verdict = standings.verdicts[problem];
  const std::vector<std::size_t>& tied = verdict.ranking.tied;
  Json json{{"problem", object_of(standings.space.problems[problem].values)}, {"best", Json()}};
  if (tied.empty()) return json;
  json["best"] = row_json(standings, tied.front());
  json["best"]["tied"] = names_of(standings, {tied.begin() + 1, tied.end()});
  json["best"]["undecided"] = names_of(standings, verdict.ranking.undecided);
  if (const auto own = best_own_row(standings, verdict))
    json["best_own"] = row_json(standings, *own);
  return json;
}

Json compromise_json(const Standings& standings, const Compromise& compromise) {
  Json json{{"choices", object_of(choices_of(standings, *compromise.example))},
            {"problems", compromise.problems},
            {"worst_loss", rounded(compromise.worst_loss)},
            {"is_rough", compromise.is_rough}};
  if (standings.space.has_named_variants()) json["variant"] = compromise.example->variant->name();
  return json;
}

Json sizes_json(const Standings& standings) {
  Json families = Json::array();
  for (const SizeFamily& family : size_families(standings)) {
    Json json{{"fixed", object_of(family.fixed)},
              {"single", family.single ? compromise_json(standings, *family.single) : Json()}};
    for (const auto& [sizes, row] : lookup_of(standings, family)) {
      json["lookup"].push_back(
          {{"from", sizes.from}, {"below", sizes.below}, {"use", row_json(standings, row)}});
    }
    for (const Compromise& each : family.fewest)
      json["fewest"].push_back(compromise_json(standings, each));
    families.push_back(std::move(json));
  }
  return families;
}

std::string best_json(const Standings& standings) {
  Json problems = Json::array();
  for (std::size_t problem = 0; problem < standings.verdicts.size(); ++problem)
    problems.push_back(winners_json(standings, problem));
  const Json json{{"format_version", best_format_version},
                  {"gpu", standings.device.name},
                  {"architecture", standings.space.target.architecture},
                  {"problems", std::move(problems)},
                  {"across_sizes", sizes_json(standings)}};
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

AxisPoint tunables_of(const Standings& standings, const TimedCandidate& candidate) {
  const auto own = candidate.variant->sweep.axis_names();
  AxisPoint values = candidate.configuration.values;
  std::erase_if(values, [&](const auto& value) {
    return std::ranges::count(own, value.first) == 0 ||
           standings.space.is_problem_axis(value.first);
  });
  return values;
}

std::string tuning_json(const Standings& standings) {
  Json problems = Json::array();
  for (std::size_t problem = 0; problem < standings.verdicts.size(); ++problem)
    problems.push_back(problem_json(standings, problem));
  return dump({{"family", standings.family},
               {"search", standings.space.job.search_name()},
               {"tunables", tunables_json(standings.space)},
               {"problems", std::move(problems)}});
}

void write_verdict_files(const Standings& standings, const fs::path& folder) {
  write_file(folder / "verdict.txt", [&](std::ostream& out) {
    Console file{out, false};
    print_verdicts(standings, file);
  });
  if (standings.is_final) {
    write_file(folder / "best.json", best_json(standings));
    write_file(folder / "best.h", best_header(standings));
    write_swap_file(standings, folder);
  } else {
    // A build must not read the winner of half a search, nor one from before it was resumed.
    for (const char* name : {"best.json", "best.h", swap_format::swap_file})
      fs::remove(folder / name);
  }
}

}  // namespace launchbench::tune

// best.h: the winners as macros, in a form that lets one program include several such files.
#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "core/digest.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "tune/verdict/chosen_rows.hpp"
#include "tune/verdict/size_lookup.hpp"
#include "tune/verdict/verdict_files.hpp"

namespace launchbench::tune {
namespace {

// In the names of the macros for the user's own best, in a job that has a library too.
constexpr const char* own_mark = "OWN_";

/// The end of a macro's name, and its value.
using Macros = std::vector<std::pair<std::string, std::string>>;

// Other characters are spelt out, so that two values never make one name.
std::string as_name(const std::string& text) {
  std::string name;
  for (const unsigned char c : text)
    name += std::isalnum(c) != 0 || c == '_' ? std::string(1, static_cast<char>(c))
                                             : fmt::format("x{:02X}", c);
  return name;
}

// A number or a type stands as it is. Any other text could end the line's meaning, so it is quoted.
std::string as_macro_value(const std::string& text) {
  const bool is_plain = std::ranges::all_of(text, [](unsigned char c) {
    const char mark = static_cast<char>(c);
    return std::isalnum(c) != 0 || contains("_.+-:<>, ", {&mark, 1});
  });
  return is_plain ? text : dump(text);
}

std::string as_comment(const std::string& text) {
  return "// " + replace_all(printable(text), "\\", " ") + "\n";
}

Macros macros_for(const Standings& standings, const TimedCandidate& winner, const char* mark) {
  std::string prefix;
  if (standings.verdicts.size() > 1) {
    for (const auto& [name, value] : standings.space.problems[winner.problem].values)
      prefix += name + "_" + as_name(value) + "_";
  }
  Macros macros;
  const auto define = [&](const std::string& name, const auto& value) {
    macros.emplace_back(prefix + mark + name, fmt::format("{}", value));
  };
  if (standings.space.has_named_variants()) {
    define("VARIANT", dump(winner.variant->name()));
    define("VARIANT_" + as_name(winner.variant->name()), 1);
  }
  for (const auto& [name, value] : tunables_of(standings, winner))
    define(name, as_macro_value(value));
  const Launch& launch = winner.request.launch;
  if (launch.is_entry) return macros;
  for (const auto& [name, shape] : {std::pair{"BLOCK", launch.shape.block},
                                    {"GRID", launch.shape.grid},
                                    {"CLUSTER", launch.shape.cluster}}) {
    for (std::size_t i = 0; i < shape.size() && shape != Shape{}; ++i)
      define(fmt::format("LAUNCH_{}_{}", name, "XYZ"[i]), shape[i]);
  }
  define("LAUNCH_SHARED_BYTES", launch.shape.shared_bytes);
  return macros;
}

// What does not depend on the size. A grid, or an axis with a formula, must be computed anew.
std::map<std::string, std::string> choices_by_macro(const Standings& standings,
                                                    const TimedCandidate& winner) {
  std::map<std::string, std::string> choices;
  if (standings.space.has_named_variants()) choices["VARIANT"] = winner.variant->name();
  const LaunchShape& shape = winner.configuration.shape;
  const std::map<std::string, std::pair<const char*, Shape>> shapes{
      {"block", {"BLOCK", shape.block}},
      {"grid", {"GRID", shape.grid}},
      {"cluster", {"CLUSTER", shape.cluster}}};
  for (const auto& [name, value] : choices_of(standings, winner)) {
    const auto swept = shapes.find(name);
    if (swept == shapes.end()) {
      choices[name] = value;
      continue;
    }
    if (winner.variant->sweep.is_computed(name)) continue;
    const auto& [word, extents] = swept->second;
    for (std::size_t i = 0; i < extents.size(); ++i)
      choices[fmt::format("LAUNCH_{}_{}", word, "XYZ"[i])] = std::to_string(extents[i]);
  }
  return choices;
}

std::string condition_for(const SizeBounds& range) {
  std::vector<std::string> bounds;
  for (const auto& [axis, size] : range.from)
    bounds.push_back(fmt::format("({}) >= {}", axis, size));
  for (const auto& [axis, size] : range.below)
    bounds.push_back(fmt::format("({}) < {}", axis, size));
  return join(bounds, " && ");
}

// As macros, they serve C, a constant expression and an #if alike.
std::string lookups_for(const Standings& standings, const SizeFamily& family,
                        const std::string& job, bool is_of_own) {
  const std::vector<LookupEntry> entries = lookup_of(standings, family, is_of_own);
  const std::size_t count = entries.size();
  // A winner of another variant may lack a choice.
  std::map<std::string, std::vector<std::string>> values_by_macro;
  std::map<std::string, std::size_t> winners_by_macro;
  for (std::size_t i = 0; i < count; ++i) {
    const TimedCandidate& chosen = standings.candidates[entries[i].row];
    for (const auto& [name, value] : choices_by_macro(standings, chosen)) {
      values_by_macro.try_emplace(name, count, "0").first->second[i] = value;
      ++winners_by_macro[name];
    }
  }
  std::string prefix = "LAUNCHBENCH_" + job + "_BEST_";
  for (const auto& [name, value] : family.fixed) prefix += name + "_" + as_name(value) + "_";
  if (is_of_own) prefix += own_mark;

  std::string text;
  for (const auto& [name, values] : values_by_macro) {
    // A shape that a winner has from a formula is not one that it lacks.
    if (name.starts_with("LAUNCH_") && winners_by_macro.at(name) < count) continue;
    const auto is_a_number = [](const std::string& value) { return parse_real(value).has_value(); };
    const bool are_numbers = name != "VARIANT" && std::ranges::all_of(values, is_a_number);
    text += fmt::format("#undef {0}{1}_FOR\n#define {0}{1}_FOR({2}) (", prefix, name,
                        join(family.size_axes));
    for (std::size_t i = 0; i < count; ++i) {
      const std::string value = are_numbers ? values[i] : dump(values[i]);
      text += i + 1 < count || !family.failed.empty()
                  ? fmt::format(" \\\n  {} ? {} :", condition_for(entries[i].sizes), value)
                  : fmt::format(" \\\n  {})\n", value);
    }
    if (!family.failed.empty()) text += " \\\n  0)\n";
  }
  return text;
}

// Another run of the same job may have defined them.
std::string with_job_names(const std::string& job, const Macros& macros) {
  std::string text;
  for (const auto& [name, value] : macros)
    text += fmt::format("#undef LAUNCHBENCH_{0}_BEST_{1}\n#define LAUNCHBENCH_{0}_BEST_{1} {2}\n",
                        job, name, value);
  return text;
}

// Neither file's value may pass for the other's. A call of an unknown function fails in an #if too.
std::string with_short_names(const std::string& job, const Macros& macros) {
  std::string text;
  for (const auto& [name, value] : macros) {
    text += fmt::format(
        "#ifndef LAUNCHBENCH_BEST_{1}\n"
        "#define LAUNCHBENCH_BEST_{1} {2}\n"
        "#else\n"
        "#undef LAUNCHBENCH_BEST_{1}\n"
        "#define LAUNCHBENCH_BEST_{1} ambiguous_use_a_name_like_LAUNCHBENCH_{0}_BEST_{1}()\n"
        "#endif\n",
        job, name, value);
  }
  return text;
}

}  // namespace

std::string best_header(const Standings& standings) {
  const std::string& family = standings.family;
  const std::string job = as_name(replace_all(family.substr(family.find('/') + 1), "::", "_"));
  std::string body;
  std::string short_names;
  const auto add = [&](std::size_t index, const std::string& heading, const char* mark) {
    const Summary& row = standings.rows[index];
    const std::string doubt = row.verified ? "" : ", not verified";
    const Macros macros = macros_for(standings, standings.candidates[index], mark);
    body += "\n" + as_comment(heading + format_duration(row.median_ns) + doubt);
    body += with_job_names(job, macros);
    short_names += with_short_names(job, macros);
  };
  for (std::size_t problem = 0; problem < standings.verdicts.size(); ++problem) {
    const Problem& subject = standings.space.problems[problem];
    const std::string heading = subject.values.empty() ? "" : subject.label() + ": ";
    const ProblemVerdict& verdict = standings.verdicts[problem];
    if (verdict.ranking.tied.empty()) {
      body += "\n" + as_comment(heading + "no configuration was measured");
      continue;
    }
    add(verdict.ranking.tied.front(), heading, "");
    if (const auto own = best_own_row(standings, verdict))
      add(*own, heading + "the best that is no library: ", own_mark);
  }
  body += "\n" + as_comment("The same by short names. One that two files define cannot be used.");
  body += short_names;
  for (const SizeFamily& sizes : size_families(standings)) {
    body += "\n" + as_comment("For any size: what should be fastest, by the swept sizes near it.");
    body += as_comment("It was checked only at those, and --where is not applied.");
    for (const bool is_of_own : {false, true})
      body += lookups_for(standings, sizes, job, is_of_own);
  }

  const std::string title =
      fmt::format("The fastest of {} on {}, found by launchbench.", family, standings.device.name);
  // Unlike #pragma once, this guard also knows a copy of the file.
  return fmt::format(
      "{0}#ifndef LAUNCHBENCH_INCLUDED_{1}\n#define LAUNCHBENCH_INCLUDED_{1}\n{2}\n#endif\n",
      as_comment(title), digest_of(body), body);
}

}  // namespace launchbench::tune

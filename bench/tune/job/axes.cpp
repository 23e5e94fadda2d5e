#include "tune/job/axes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "os/errors.hpp"
#include "tune/job/configuration.hpp"
#include "tune/job/request.hpp"

namespace launchbench::tune {
namespace {

bool is_range(const std::string& item) {
  return contains(item, ":") && !contains(item, "?");
}

// A lone word stays a word, as the name of a kernel must, and so does any text that is not an
// expression of known names, such as block-sum.
bool are_formulas(const std::vector<std::string>& items, const Scope& names) {
  bool any_computes = false;
  try {
    for (const auto& item : items) {
      const bool is_word =
          is_identifier(item) && item != sm_count_name && item != resident_blocks_name;
      if (!Expression{"", item}.names(names).empty() && !is_word) any_computes = true;
    }
  } catch (const UsageError&) {
    return false;
  }
  return any_computes;
}

}  // namespace

std::string name_of_axis(const std::string& entry) {
  return std::string{trim(entry.substr(0, entry.find('=')))};
}

ParsedAxes parse_tuning_axes(const std::vector<std::string>& entries) {
  Scope names{{sm_count_name, ""}, {resident_blocks_name, ""}};
  for (const char* shape : {"block", "grid", "cluster"}) add_shape(names, shape, {1, 1, 1});
  for (const auto& entry : entries) names[name_of_axis(entry)] = "int";  // It may stand in sizeof.

  std::vector<std::string> plain_entries;
  std::map<std::string, std::vector<std::string>> formulas;
  for (const auto& entry : entries) {
    const auto equals = entry.find('=');
    const auto items =
        split_outside_brackets(equals == std::string::npos ? "" : entry.substr(equals + 1), false);
    const bool is_computed = are_formulas(items, names);
    if (is_computed) formulas[name_of_axis(entry)] = items;
    plain_entries.push_back(is_computed ? name_of_axis(entry) + "=1" : entry);
  }

  ParsedAxes parsed{parse_axes(plain_entries)};
  for (AxisValues& axis : parsed.axes) {
    require_column_name(axis.name);
    if (formulas.contains(axis.name)) {
      axis.values = formulas.at(axis.name);
      parsed.computed.insert(axis.name);
    }
    if (axis.name == "cache") std::ranges::for_each(axis.values, cache_state_named);
  }
  return parsed;
}

bool is_value_list(const std::string& text) {
  return std::ranges::all_of(split(text, ','), [](const std::string& item) {
    return parse_shape(item) || is_range(item);
  });
}

AxisValues shapes_to_sweep(const std::string& name, const std::string& list) {
  const auto listed = parse_axes({name + "=" + list});
  AxisValues axis{name};
  std::set<Shape> seen;
  for (const auto& value : listed.front().values) {
    const Shape shape = Expression{"--" + name, value}.shape({});
    if (seen.insert(shape).second) axis.values.push_back(format_shape(shape));
  }
  if (axis.values.size() == 1 && contains(list, ",")) {
    throw UsageError{fmt::format(
        "--{} {} repeats one value, since commas separate the values to sweep; write a shape as "
        "32x32",
        name, shorten(list))};
  }
  return axis;
}

}  // namespace launchbench::tune
